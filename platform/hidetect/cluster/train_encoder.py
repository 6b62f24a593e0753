"""One encoder stage on Ray Train: a process group of DeepSpeed workers that is replaced if one dies."""

import os
import tempfile
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial

from upath import UPath

from hidetect.cluster.launch import capacity, ceiling, require, user_errors
from hidetect.cluster.pool import size_pool
from hidetect.detection.fusion import Fusion
from hidetect.detection.result import StageName
from hidetect.errors import HidetectError
from hidetect.progress import progress
from hidetect.storage.files import read_json, write_json
from hidetect.training.config import TrainConfig
from hidetect.training.workspace import Workspace

_POLL_SECONDS = 1


@dataclass(frozen=True)
class Crew:
    """The workers that train an encoder."""

    gpu: bool
    threads: int
    cpus: float  # each one's request

    @classmethod
    def hire(cls, config: TrainConfig) -> "Crew":
        gpu = config.device == "cuda" or (config.device == "auto" and ceiling("GPU") > 0)
        what = f"Training with workers={config.workers}"
        require(cpus=0 if gpu else config.workers, gpus=config.workers * gpu, what=what)
        pool = size_pool(config.workers, gpu, config.workers, what)
        # Nodes that the autoscaler has yet to add are not in the count of cores, and bring their own.
        return cls(gpu, pool.threads, pool.cpus if gpu or capacity().cpus >= config.workers else 1)


def train_on_cluster(workspace: Workspace, config: TrainConfig, name: StageName, exits: Fusion) -> None:
    from ray.train import FailureConfig, RunConfig, ScalingConfig, TrainingFailedError
    from ray.train.torch import TorchConfig, TorchTrainer

    crew, status = Crew.hire(config), workspace.status(name)
    write_json(status, {})
    with tempfile.TemporaryDirectory() as scratch, _watching(status, f"Training the {name} stage"):
        trainer = TorchTrainer(
            partial(_work, workspace, config, name, exits, crew),
            torch_config=TorchConfig(backend="nccl" if crew.gpu else "gloo"),
            scaling_config=ScalingConfig(
                num_workers=config.workers, use_gpu=crew.gpu, resources_per_worker={"CPU": crew.cpus}
            ),
            # Checkpoints are in the workspace, where a new cluster finds them. Ray keeps only its own notes.
            run_config=RunConfig(
                name=f"hidetect-{name}-{uuid.uuid4().hex[:8]}",
                storage_path=scratch,
                failure_config=FailureConfig(max_failures=config.max_failures),
            ),
        )
        try:
            with user_errors():
                trainer.fit()
        except TrainingFailedError as error:
            cause = next(iter(getattr(error, "worker_failures", {}).values()), error)
            raise HidetectError(
                f"The {name} stage's workers kept failing ({str(cause).strip().splitlines()[-1]}). "
                "The same command resumes; if memory ran out, lower memory_tokens."
            ) from None
    status.fs.invalidate_cache()
    if message := read_json(status).get("error"):
        raise HidetectError(message)


def _work(workspace: Workspace, config: TrainConfig, name: StageName, exits: Fusion, crew: Crew) -> None:
    os.environ["DS_ACCELERATOR"] = "cuda" if crew.gpu else "cpu"
    import torch
    from ray.train.torch import get_device

    from hidetect.cluster.engine import DeepSpeedEngine
    from hidetect.training.encoder_stage import train_encoder

    torch.set_num_threads(crew.threads)
    decay = config.stage(name).weight_decay
    make_engine = partial(DeepSpeedEngine, device=get_device(), config=config.deepspeed, weight_decay=decay)
    try:
        train_encoder(workspace, config, name, exits, make_engine)
    except HidetectError as error:
        # Raised, it would have Ray start the workers again, only to meet the same fault.
        write_json(workspace.status(name), {"error": str(error)})


@contextmanager
def _watching(status: UPath, title: str) -> Iterator[None]:
    stop = threading.Event()
    with progress(title, 1) as update:

        def watch() -> None:
            update(0, "starting workers")
            while not stop.wait(_POLL_SECONDS):
                status.fs.invalidate_cache()
                with suppress(OSError, KeyError):
                    now = read_json(status)
                    note = "step {step} of {steps}, loss {loss:.3f}, {tokens_per_second:,.0f} tokens/s"
                    update(now["step"] / now["steps"], note.format(**now))

        thread = threading.Thread(target=watch, daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
