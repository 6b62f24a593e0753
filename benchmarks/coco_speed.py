"""What CoCo's graphs cost, against one batched pass of their NER model, in one run.

    python benchmarks/coco_speed.py CORPUS [--texts 100]

Building graphs is all of it: both tokenizers, the NER model, sentences, nodes and marks. A pass is the model alone,
on tokens that are ready and sorted by length.
"""

import argparse
import time

from texts import mostly_human

from hidetect.detection.reading import Reading
from hidetect.models.blueprint import Blueprint
from hidetect.models.coco import CocoSpec, GraphTokenizer
from hidetect.models.entities import DEFAULT_ENTITY_MODEL, load_tagger
from hidetect.models.forward import BatchedNetwork
from hidetect.models.hardware import Runtime
from hidetect.models.tokens import WindowTokenizer


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--texts", type=int, default=100)
    options = parser.parse_args()

    windows = [window for text in mostly_human(options.corpus, options.texts) for window in Reading().read(text)[1]]
    coco, encoder = CocoSpec.of(DEFAULT_ENTITY_MODEL), Blueprint.of_pretrained("distilbert/distilroberta-base", 512)
    tokens = WindowTokenizer(coco.entity_tokenizer, coco.entity_tokens)(windows)
    jobs = {
        "Building graphs": (GraphTokenizer(WindowTokenizer(encoder.tokenizer, 512), coco.finder(Runtime())), windows)
    }
    for backend in ("auto", "torch"):
        network = BatchedNetwork(coco.fetch(), load_tagger, 0, Runtime(backend=backend))
        jobs[f"One pass, backend {backend}"] = (network, tokens)
    seconds = {name: [] for name in jobs}
    for _ in range(2):  # the first round warms up
        for name, (job, inputs) in jobs.items():
            start = time.perf_counter()
            list(job(inputs))
            seconds[name].append(time.perf_counter() - start)
    for name, own in seconds.items():
        ratio = seconds["Building graphs"][-1] / own[-1]
        print(f"{name}: {1000 * own[-1] / options.texts:.1f} ms a text; graphs cost {ratio:.2f}x that")


if __name__ == "__main__":
    main()
