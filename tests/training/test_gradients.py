"""Real processes over gloo, each with a DeepSpeed engine."""

import os
import subprocess
import sys
from pathlib import Path

import pytest
import torch

ZERO_STAGES = pytest.mark.parametrize("zero", range(4))


@pytest.fixture(scope="module")
def worlds(tiny_encoder, tmp_path_factory):
    folder = tmp_path_factory.mktemp("gradients")
    command = [sys.executable, Path(__file__).with_name("gradient_worker.py"), tiny_encoder, folder]
    common = {
        **os.environ,
        "DS_ACCELERATOR": "cpu",
        "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    }
    processes = [
        subprocess.Popen(command, env=common | {"RANK": str(rank), "LOCAL_RANK": str(rank), "WORLD_SIZE": str(world)})
        for world in (1, 2)
        for rank in range(world)
    ]
    try:
        assert [process.wait(600) for process in processes] == [0, 0, 0]
    finally:
        for process in processes:
            process.kill()
    return {world: torch.load(folder / f"world{world}.pt") for world in (1, 2)}


def gap(first, second):
    assert first.keys() == second.keys()
    assert max(value.abs().max() for value in first.values()) > 0.01
    return max((first[name] - second[name]).abs().max().item() for name in first)


@ZERO_STAGES
@pytest.mark.parametrize("caching", [False, True])
@pytest.mark.parametrize(
    "case", [("mixed", "contrastive"), ("no positives on rank 1", "contrastive"), ("mixed", "cross-entropy")]
)
def test_one_and_two_workers_give_the_whole_batchs_gradient(worlds, zero, case, caching):
    one, two = (worlds[world][zero, *case, caching] for world in (1, 2))
    assert gap(one, two) < 1e-5
    assert gap(two, worlds[1]["autograd", *case]) < 1e-5


@ZERO_STAGES
@pytest.mark.parametrize("world", [1, 2])
def test_gradient_caching_replays_dropout(worlds, world, zero):
    results = worlds[world]
    assert gap(results["dropout", zero, False], results["dropout", zero, True]) < 1e-5
    assert gap(results["dropout", zero, False], results[zero, "mixed", "contrastive", False]) > 1e-3


@ZERO_STAGES
def test_adapters_get_the_same_gradient_too(worlds, zero):
    assert all("lora_" in name or name.startswith("head.") for name in worlds[2]["lora", zero])
    assert gap(worlds[1]["lora", 0], worlds[2]["lora", zero]) < 1e-5


@ZERO_STAGES
def test_bf16_only_rounds_the_gradient(worlds, zero):
    exact = worlds[1]["autograd", "mixed", "contrastive"]
    assert 1e-5 < gap(worlds[2]["bf16", zero], exact) < 0.05 * max(value.abs().max() for value in exact.values())


@ZERO_STAGES
def test_a_checkpoint_resumes_under_another_zero_stage(worlds, zero):
    assert gap(worlds[2]["resumed", zero], worlds[2]["whole", zero]) < 1e-4
    assert gap(worlds[2]["whole", zero], worlds[1]["whole", 0]) < 1e-4


@ZERO_STAGES
def test_two_workers_hold_the_queue_that_one_would_also_after_a_checkpoint(worlds, zero):
    (first, second), alone = worlds[2]["coco", zero], worlds[1]["coco unbroken"]
    assert gap(first, second) == 0
    assert first["keys"].shape == (20, 32 + 128)
    assert first["origins"].tolist() == ([0, 1, 1, 0, 1, 1, 0, 1, 1] * 3)[-20:]
    assert gap(first, alone) < 1e-4
    # The key encoder follows the trained one, so a row's key moves from step to step.
    assert (first["keys"][-9:] - first["keys"][-18:-9]).abs().max() > 1e-3


def test_one_workers_fault_reaches_the_others(worlds):
    assert worlds[2]["fault"] == "The last rank lacks a file."
