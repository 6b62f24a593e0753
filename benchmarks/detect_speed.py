"""Texts a second of `Detector.detect` and of OpenAI's RoBERTa detector on OpenVINO, in one run.

    python benchmarks/detect_speed.py CORPUS [--model M] [--texts 300] [--peer-texts 40]

The texts are 90% human and 10% AI, from the corpus's test split where it has one. The peer reads the first
512 tokens of each, unpadded and in bf16 where the CPU has it; hidetect reads all of it.
"""

import argparse
import time
from random import Random

import numpy as np
import torch
from transformers import AutoModelForSequenceClassification, AutoTokenizer

from hidetect import Detector
from hidetect.corpora.read import CorpusConfig, plan_corpus, read_rows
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
    """Characters a second, so that a slow scorer can be timed on part of the texts."""
    start = time.perf_counter()
    score(texts)
    return sum(map(len, texts)) / (time.perf_counter() - start)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--model")
    parser.add_argument("--texts", type=int, default=300)
    parser.add_argument("--peer-texts", type=int, default=40)
    options = parser.parse_args()

    corpus, random = CorpusConfig(labels={"edited": "skip"}), Random(0)
    rows = [row for shard in plan_corpus(options.corpus, corpus) for row in read_rows(shard, corpus)]
    rows = [row for row in rows if row.split == "test"] or rows
    texts = [
        text
        for label, share in (("human", 0.9), ("ai", 0.1))
        for text in random.sample([row.text for row in rows if row.label == label], round(share * options.texts))
    ]
    random.shuffle(texts)

    detector, peer = Detector.load(options.model, device="cpu"), load_peer()
    routed = sum(result.stage == "subdivision" for result in detector.detect(texts[:30])) / 30
    peer(texts[:2])
    ours, theirs = rate(detector.detect, texts), rate(peer, texts[: options.peer_texts])
    length = np.mean([len(text) for text in texts])
    print(f"Texts of {length:,.0f} characters on average; of the first 30, {routed:.0%} reached the second stage.")
    print(f"hidetect {ours / length:.1f} texts/s, peer {theirs / length:.2f} texts/s: {ours / theirs:.1f}x")


if __name__ == "__main__":
    main()
