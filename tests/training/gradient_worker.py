"""One rank of a gloo group. Rank 0 saves what each case gave: python gradient_worker.py ENCODER FOLDER"""

import os
import sys
from pathlib import Path

import numpy as np
import torch
import torch.distributed as distributed

from hidetect.cluster import engine as engine_module
from hidetect.errors import HidetectError
from hidetect.models.batching import pad
from hidetect.models.blueprint import Blueprint
from hidetect.models.coco_network import CocoNetwork
from hidetect.training.config import CocoConfig, DeepSpeedConfig, LossConfig
from hidetect.training.gather import shared_faults
from hidetect.training.losses import MultiGrained
from hidetect.training.momentum import MomentumContrast
from hidetect.training.step import accumulate_gradient, cut_pieces
from hidetect.training.trainable import make_trainable

CPU = torch.device("cpu")
HUMAN, PLAIN, TYPO, SWAP = [-1, -1, -1, 0], [0, 0, 0, 1], [1, 1, 1, 1], [2, 1, 1, 1]
# Rows are dealt to the ranks in order of length.
BATCHES = {
    "mixed": (
        [60, 58, 41, 40, 39, 22, 20, 12, 11],
        [HUMAN, TYPO, PLAIN, HUMAN, TYPO, SWAP, HUMAN, PLAIN, SWAP],
    ),
    "no positives on rank 1": ([30, 29, 12], [TYPO, HUMAN, TYPO]),
}
ROOMY, TIGHT = 10_000, 40


def network(dropout=False, lora=None):
    torch.manual_seed(0)
    built = blueprint.build()
    make_trainable(built, lora, dropout)
    return built


def batch(name):
    lengths, labels = BATCHES[name]
    random = np.random.default_rng(0)
    return [random.integers(4, 300, length).astype(np.int32) for length in lengths], torch.tensor(labels)


def start(zero, precision="fp32", **options):
    engine = engine_module.DeepSpeedEngine(network(**options), CPU, DeepSpeedConfig(zero, precision), 0.01)
    engine.train(True)
    return engine


def step(engine, lr, name="mixed", memory=ROOMY, loss=None, force_caching=False):
    rows, labels = batch(name)
    pieces, fits = cut_pieces(rows, 1, memory, CPU, engine.packs)
    assert fits == (memory == ROOMY)
    accumulate_gradient(engine, pieces, fits and not force_caching, labels, MultiGrained(loss or LossConfig()), (0, 0))
    engine.step(lr)


def gradient(engine, **options):
    """After Adam's first step, its first moment is a tenth of the gradient."""
    step(engine, 0.0, **options)
    return {key.removesuffix("/exp_avg"): 10 * m for key, m in engine.moments().items() if key.endswith("/exp_avg")}


def autograd(name, loss):
    """The whole batch in one pass, with no engine and no process group."""
    plain, (rows, labels) = network(), batch(name)
    outputs = plain(*map(torch.from_numpy, pad(rows, 1)))
    MultiGrained(loss)(*outputs, torch.arange(len(rows)), labels)[0].backward()
    return {key: weight.grad for key, weight in plain.named_parameters() if weight.requires_grad}


def coco_steps(zero, steps, memory=ROOMY, state=None):
    """The weights, moments and objective's state after these steps."""
    torch.manual_seed(0)
    built = CocoNetwork(blueprint.build().encoder, "tanh", "entities", lstm=True)
    make_trainable(built, None, False)
    objective = MomentumContrast(built, CocoConfig(momentum=0.5), rows=40, steps=100)
    engine = engine_module.DeepSpeedEngine(built, CPU, DeepSpeedConfig(zero, "fp32"), 0.01)
    lengths, labels = BATCHES["mixed"]
    rows = [row[:length].numpy() for row, length in zip(built.example(lengths)[0], lengths, strict=True)]
    rows[1][:, 1:] = 0  # no graph
    if state:
        engine.restore(*state[:2], steps[0])
        objective.restore(state[2])
    engine.train(True)
    for number in steps:
        pieces = cut_pieces(rows, 1, memory, CPU, engine.packs)
        accumulate_gradient(engine, *pieces, torch.tensor(labels), objective, (0, number))
        engine.step(1e-3)
    return engine.weights(), engine.moments(), objective.state()


blueprint, folder = Blueprint.of_pretrained(sys.argv[1], 512), Path(sys.argv[2])
rank, world = int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
torch.set_num_threads(1)
LOSSES = {"contrastive": LossConfig(), "cross-entropy": LossConfig(contrastive=0.0)}
results = {("autograd", name, kind): autograd(name, loss) for name in BATCHES for kind, loss in LOSSES.items()}
distributed.init_process_group("gloo", init_method=f"file://{folder}/group{world}", rank=rank, world_size=world)

for zero in range(4):
    whole, resumed = start(zero), start((zero + 1) % 4)
    for _ in range(2):
        step(whole, 1e-3)
    resumed.restore(whole.weights(), whole.moments(), 2)
    for engine in (whole, resumed):
        step(engine, 1e-3)
    results["whole", zero], results["resumed", zero] = whole.weights(), resumed.weights()

for zero in range(4):
    state = coco_steps(zero, [2], TIGHT, coco_steps((zero + 1) % 4, [0, 1]))[2]
    results["coco", zero] = [None] * world
    distributed.all_gather_object(results["coco", zero], state)
results["coco unbroken"] = coco_steps(0, [0, 1, 2])[2]

engine_module._CLIP_NORM = 1e9  # clipping would hide a wrong scale
for zero in range(4):
    for name, kind in [(name, "contrastive") for name in BATCHES] + [("mixed", "cross-entropy")]:
        for memory in (ROOMY, TIGHT):
            found = gradient(start(zero), name=name, memory=memory, loss=LOSSES[kind])
            results[zero, name, kind, memory == TIGHT] = found
    for caching in (False, True):
        results["dropout", zero, caching] = gradient(start(zero, dropout=True), force_caching=caching)
    results["lora", zero] = gradient(start(zero, lora=4), memory=TIGHT)
    results["bf16", zero] = gradient(start(zero, "bf16"))

try:
    with shared_faults():
        if rank == world - 1:
            raise HidetectError("The last rank lacks a file.")
except HidetectError as error:
    results["fault"] = str(error)

if rank == 0:
    torch.save(results, folder / f"world{world}.pt")
distributed.barrier()
# DeepSpeed keeps gloo's threads alive, and one that frees a tensor while Python shuts down aborts the process.
os._exit(0)
