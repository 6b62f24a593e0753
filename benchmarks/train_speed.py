"""Texts a second in training: hidetect's loop, the paper's recipe and transformers' Trainer, in one run.

    python benchmarks/train_speed.py CORPUS [--encoder NAME] [--layers N] [--texts N]

All train the same encoder, with frozen embeddings and batches of 16, on the same texts cut at 512 tokens.
The Trainer gets its best case: perfectly sorted batches, bf16 where the hardware has it, and no contrastive loss.
"""

import argparse
import os
import tempfile
import time
from random import Random

import numpy as np
import pyarrow as pa
import torch
import torch.distributed as distributed
from transformers import AutoModelForSequenceClassification, Trainer, TrainerCallback, TrainingArguments
from upath import UPath

from hidetect.cluster.engine import DeepSpeedEngine
from hidetect.corpora.config import CorpusConfig
from hidetect.corpora.read import plan_corpus, read_rows
from hidetect.models.batching import pad
from hidetect.models.blueprint import Blueprint
from hidetect.models.hardware import Runtime, torch_device, torch_dtype
from hidetect.models.hub import resolve
from hidetect.models.tokens import WindowTokenizer
from hidetect.training.config import DeepSpeedConfig, LossConfig, StageConfig
from hidetect.training.examples import Examples
from hidetect.training.loop import Loop
from hidetect.training.losses import MultiGrained
from hidetect.training.trainable import make_trainable

BATCH = 16
PADDED_STEPS = 2  # each costs the same, whatever its texts
LOSS = MultiGrained(LossConfig())
DEVICE = torch_device(Runtime())


def now():
    if DEVICE.type == "cuda":
        torch.cuda.synchronize()
    return time.perf_counter()


def ours(blueprint, tokens, labels, lora, dropout):
    def examples(rows):
        return Examples(labels[rows], [pa.array([tokens[row] for row in rows])], np.arange(len(rows)))

    network = blueprint.build()
    make_trainable(network, lora, dropout)
    engine = DeepSpeedEngine(network, DEVICE, DeepSpeedConfig(), 1e-4)
    stage = StageConfig(epochs=1, batch=BATCH, validations=1)
    loop = Loop(engine, stage, LOSS, 0, blueprint.spec.pad_id, 16_384, checkpoint_seconds=1e9)
    with tempfile.TemporaryDirectory() as scratch:
        folder, start = UPath(scratch), now()
        loop.fit(examples(range(len(tokens))), examples([0]), folder / "state", folder, folder / "status")
        return len(tokens) / (now() - start)


def paper_recipe(blueprint, tokens, labels):
    network = blueprint.build().to(DEVICE).train()
    make_trainable(network, None, dropout=True)
    optimizer = torch.optim.AdamW(weight for weight in network.parameters() if weight.requires_grad)
    start = now()
    for first in range(0, PADDED_STEPS * BATCH, BATCH):
        padded = pad([[0] * 512, *tokens[first : first + BATCH]], blueprint.spec.pad_id)
        outputs = network(*(torch.from_numpy(part[1:]).to(DEVICE) for part in padded))
        own = torch.from_numpy(labels[first : first + BATCH]).to(DEVICE)
        LOSS(*outputs, torch.arange(BATCH, device=DEVICE), own)[0].backward()
        optimizer.step()
        optimizer.zero_grad()
    return PADDED_STEPS * BATCH / (now() - start)


def trainer(blueprint, tokens, labels):
    model = AutoModelForSequenceClassification.from_pretrained(
        resolve(blueprint.spec.base).folder, config=blueprint.config, dtype=torch.float32
    )
    model.base_model.embeddings.requires_grad_(False)
    times = []

    class Clock(TrainerCallback):
        def on_train_begin(self, *_, **__):
            times.append(now())

        on_train_end = on_train_begin

    def collate(rows):
        ids, mask = map(torch.from_numpy, pad([tokens[row] for row in rows], blueprint.spec.pad_id))
        return {"input_ids": ids, "attention_mask": mask, "labels": torch.from_numpy(labels[rows, -1])}

    with tempfile.TemporaryDirectory() as scratch:
        settings = TrainingArguments(
            scratch,
            per_device_train_batch_size=BATCH,
            num_train_epochs=1,
            train_sampling_strategy="sequential",
            bf16=torch_dtype(DEVICE) == torch.bfloat16,
            use_cpu=DEVICE.type == "cpu",
            save_strategy="no",
            report_to="none",
            disable_tqdm=True,
        )
        by_length = sorted(range(len(tokens)), key=lambda row: -len(tokens[row]))
        Trainer(model, settings, collate, by_length, callbacks=[Clock]).train()
    return len(tokens) / (times[1] - times[0])


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--encoder", default="distilbert/distilroberta-base")
    parser.add_argument("--layers", type=int)
    parser.add_argument("--texts", type=int, default=128, help="a multiple of 16")
    options = parser.parse_args()

    corpus, random = CorpusConfig(limit=20 * options.texts), Random(0)
    found = [row for shard in plan_corpus(options.corpus, corpus) for row in read_rows(shard, corpus)]
    classes = [random.sample([r for r in found if r.label == label], options.texts // 2) for label in ("human", "ai")]
    rows = [row for pair in zip(*classes, strict=True) for row in pair]
    blueprint = Blueprint.of_pretrained(options.encoder, 512, options.layers)
    tokens = WindowTokenizer(blueprint.tokenizer, 512)([row.text for row in rows])
    data = (
        blueprint,
        tokens,
        np.array([[0, 0, 0, 1] if row.label == "ai" else [-1, -1, -1, 0] for row in rows]),
    )

    rates = {"paper's recipe": paper_recipe(*data), "Trainer": trainer(*data)}
    os.environ.update(RANK="0", LOCAL_RANK="0", WORLD_SIZE="1")
    backend = "nccl" if DEVICE.type == "cuda" else "gloo"
    distributed.init_process_group(backend, store=distributed.HashStore(), rank=0, world_size=1)
    rates["hidetect, preset=gpu (all weights, dropout)"] = ours(*data, lora=None, dropout=True)
    rates["hidetect, preset=laptop (LoRA, no dropout)"] = ours(*data, lora=16, dropout=False)
    distributed.destroy_process_group()

    print(f"\n{len(tokens)} texts of {np.mean([len(row) for row in tokens]):.0f} tokens, {torch_dtype(DEVICE)}")
    recipe, best = rates["paper's recipe"], rates["Trainer"]
    for name, rate in rates.items():
        print(f"{name:<46}{rate:7.2f} texts/s {rate / recipe:6.2f}x the recipe {rate / best:6.2f}x Trainer")


if __name__ == "__main__":
    main()
