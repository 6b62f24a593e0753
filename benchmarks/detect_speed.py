"""Texts a second of `Detector.detect` and of OpenAI's RoBERTa detector on OpenVINO, in one run.

    python benchmarks/detect_speed.py CORPUS [--model M] [--texts 300]

The texts are 90% human and 10% AI, from the corpus's test split where it has one. The peer reads the first
512 tokens of each, unpadded and in bf16 where the CPU has it; hidetect reads all of it.
It also times the peer's own weights as a stage of hidetect, and the share of `detect` that prepares the text.
"""

import argparse
import tempfile
import time
from pathlib import Path

import numpy as np
import torch
from texts import mostly_human
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from hidetect import Detector
from hidetect.models.borrowed import Borrowed
from hidetect.models.encoder import EncoderStage
from hidetect.models.hardware import Runtime
from hidetect.models.hub import resolve
from hidetect.models.openvino_runtime import openvino  # with its telemetry off

PEER = "openai-community/roberta-base-openai-detector"


def load_peer():
    folder = resolve(PEER).folder
    tokenizer = AutoTokenizer.from_pretrained(folder)
    model = AutoModelForSequenceClassification.from_pretrained(folder, dtype=torch.float32).eval()

    class Logits(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.model = model

        def forward(self, ids):
            return self.model(input_ids=ids).logits

    graph = openvino.convert_model(Logits(), example_input=torch.full((1, 9), 5), input=[[1, -1]])
    compiled = openvino.compile_model(graph, "CPU")
    return lambda texts: [compiled(np.array([ids]))[0] for ids in tokenizer(texts, truncation=True).input_ids]


def rate(score, texts):
    start = time.perf_counter()
    score(texts)
    return len(texts) / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--model")
    parser.add_argument("--texts", type=int, default=300)
    options = parser.parse_args()

    texts = mostly_human(options.corpus, options.texts)
    detector, peer = Detector.load(options.model, device="cpu"), load_peer()
    routed = np.mean([result.stage == "subdivision" for result in detector.detect(texts)])
    peer(texts[:2])
    ours, theirs = rate(detector.detect, texts), rate(peer, texts)
    print(f"Texts of {np.mean(list(map(len, texts))):,.0f} characters on average; {routed:.0%} needed both stages.")
    print(f"hidetect {ours:.1f} texts/s, peer {theirs:.1f} texts/s: {ours / theirs:.1f}x")
    preparing = ours / rate(detector.saved.cascade.prepare, texts)
    print(f"Normalising, windowing and language checks take {preparing:.0%} of hidetect's time.")
    with tempfile.TemporaryDirectory() as scratch:
        Borrowed.parse(PEER).save(Path(scratch))
        stage = EncoderStage(Path(scratch), Runtime("cpu"))
    stage.score(texts[:2])
    same_weights = rate(stage.score, texts)
    print(f"The peer's weights as a stage: {same_weights:.1f} texts/s, {same_weights / theirs:.2f}x")


if __name__ == "__main__":
    main()
