"""A stage's training state in one file. It holds whole tensors, so any worker count or ZeRO stage resumes it."""

from dataclasses import dataclass, field

import torch
from safetensors.torch import load, save
from torch import Tensor
from upath import UPath

from hidetect.errors import HidetectError
from hidetect.storage.files import write_bytes

FORMAT_VERSION = 1
_TENSORS = ("weights", "moments", "best_weights", "objective")


@dataclass
class Checkpoint:
    step: int = 0  # steps taken
    weights: dict[str, Tensor] = field(default_factory=dict)
    moments: dict[str, Tensor] = field(default_factory=dict)
    best_weights: dict[str, Tensor] = field(default_factory=dict)
    objective: dict[str, Tensor] = field(default_factory=dict)  # CoCo's queue and key encoder
    best_loss: float = float("inf")
    stale: int = 0  # validations since the best

    def write(self, path: UPath) -> None:
        tensors = {f"{group}/{name}": tensor for group in _TENSORS for name, tensor in getattr(self, group).items()}
        counters = torch.tensor([FORMAT_VERSION, self.step, self.stale, self.best_loss], dtype=torch.float64)
        write_bytes(path, save(tensors | {"counters": counters}))

    @classmethod
    def read(cls, path: UPath) -> "Checkpoint":
        """The saved state, or that of a new run."""
        try:
            tensors = load(path.read_bytes())
        except FileNotFoundError:
            return cls()
        version, step, stale, best_loss = tensors.pop("counters").tolist()
        if version > FORMAT_VERSION:
            raise HidetectError(f"{path} was written by a later release. Upgrade hidetect.")
        checkpoint = cls(step=int(step), stale=int(stale), best_loss=best_loss)
        for key, tensor in tensors.items():
            group, _, name = key.partition("/")
            getattr(checkpoint, group)[name] = tensor
        return checkpoint
