"""The gradient of one global batch, the same for any number of workers and any memory limit."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from hidetect.models.batching import pad, token_batches
from hidetect.training.gather import rank, world_size

_CPU_PIECE_TOKENS = 2048


class Engine(Protocol):
    """A network with its optimizer, on this worker. Every worker must make the same calls."""

    device: torch.device
    bf16: bool
    packs: bool  # whether padding costs its encoder nothing

    def __call__(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]: ...

    def train(self, mode: bool) -> None: ...

    def backward(self, loss: Tensor) -> None:
        """Add to the gradient, which is averaged over workers."""

    def step(self, lr: float) -> None: ...

    def trained(self) -> Iterator[tuple[str, Tensor]]:
        """The trained parameters by name, whole."""

    def weights(self) -> dict[str, Tensor]:
        """Copies of those, on the CPU."""

    def moments(self) -> dict[str, Tensor]:
        """The optimizer's state, likewise."""

    def restore(self, weights: dict[str, Tensor], moments: dict[str, Tensor], step: int) -> None: ...


@dataclass(frozen=True)
class Piece:
    """Rows that go through the network together."""

    ids: Tensor
    mask: Tensor
    positions: Tensor  # in the global batch


class Objective(ABC):
    """What a stage minimises. Every worker must make the same calls."""

    separable: bool  # whether it is a sum over rows

    @abstractmethod
    def __call__(
        self, embeddings: Tensor, logits: Tensor, positions: Tensor, labels: Tensor
    ) -> tuple[Tensor, dict[str, Tensor]]:
        """This worker's share of the global batch's loss, and of its parts: summed over workers, they are whole.

        `labels` has a row for each row of the global batch, and this worker holds those at `positions`.
        """

    def begin(self, engine: Engine, pieces: list[Piece], labels: Tensor) -> None:  # noqa: B027
        """Once for each step, before any of its losses."""

    def state(self) -> dict[str, Tensor]:
        """What a checkpoint must hold for it, the same on every worker."""
        return {}

    def restore(self, state: dict[str, Tensor]) -> None:  # noqa: B027
        """Go on from such a state."""


def cut_pieces(
    rows: Sequence[NDArray[np.int32]], pad_id: int, memory_tokens: int, device: torch.device, packs: bool = False
) -> tuple[list[Piece], bool]:
    """This worker's pieces of a global batch, and whether their activations fit in memory together.

    Every worker gets the same number of pieces and the same answer, as ZeRO's collectives need.
    """
    workers, lengths = world_size(), [len(row) for row in rows]
    if packs:
        cuts = token_batches(lengths, memory_tokens * workers, multiple=workers, most_padding=1)
    elif device.type == "cpu":
        cuts = token_batches(lengths, min(memory_tokens, _CPU_PIECE_TOKENS) * workers, multiple=workers)
    else:
        # On a GPU, padding costs less than more kernel launches.
        cuts = token_batches(lengths, memory_tokens * workers, multiple=workers, most_padding=0.5)
    pieces = []
    for cut in cuts:
        own = cut[rank() :: workers]
        # A worker that is left without a row runs one anyway, and discards the result.
        ids, mask = pad([rows[index] for index in own] or [rows[cut[0]]], pad_id)
        pieces.append(Piece(*(torch.from_numpy(part.copy()).to(device) for part in (ids, mask, own))))
    held = sum(-(-len(cut) // workers) * lengths[cut[0]] for cut in cuts)
    return pieces, held <= memory_tokens or len(pieces) == 1


def run_piece(network: Callable[[Tensor, Tensor], tuple[Tensor, Tensor]], piece: Piece) -> tuple[Tensor, Tensor]:
    embeddings, logits = network(piece.ids, piece.mask)
    return embeddings[: len(piece.positions)], logits[: len(piece.positions)]


def accumulate_gradient(
    engine: Engine, pieces: list[Piece], fits: bool, labels: Tensor, objective: Objective, seed: Sequence[int]
) -> dict[str, Tensor]:
    """Leave the batch's gradient in the engine. Returns this worker's share of the loss and of its parts."""

    def forward(index: int) -> tuple[Tensor, Tensor]:
        # Dropout follows the step and the piece, so a second pass and a resumed run draw the same masks.
        torch.manual_seed(int(np.random.SeedSequence([*seed, rank(), index]).generate_state(1)[0]))
        return run_piece(engine, pieces[index])

    def measure(embeddings: Tensor, logits: Tensor, positions: Tensor) -> Tensor:
        loss, parts = objective(embeddings, logits, positions, labels)
        for name, value in {"loss": loss, **parts}.items():
            shares[name] = shares.get(name, 0) + value.detach()
        # The shares add up to the loss, and the engine will divide their gradients by the number of workers.
        return loss * world_size()

    shares: dict[str, Tensor] = {}
    objective.begin(engine, pieces, labels)
    if not fits and objective.separable:
        # Each piece can be finished by itself.
        for index, piece in enumerate(pieces):
            engine.backward(measure(*forward(index), piece.positions))
        return shares

    with torch.set_grad_enabled(fits):
        embeddings, logits = map(torch.cat, zip(*map(forward, range(len(pieces))), strict=True))
    positions = torch.cat([piece.positions for piece in pieces])
    if fits:
        engine.backward(measure(embeddings, logits, positions))
        return shares

    # Gradient caching. With g = dL/d(outputs) from a pass that kept no activations, the chain rule gives
    # dL/dw as the sum over pieces of d(outputs . g)/dw, and each of those needs one piece's activations.
    outputs = (embeddings.requires_grad_(), logits.requires_grad_())
    sizes = [len(piece.positions) for piece in pieces]
    cached = [gradient.split(sizes) for gradient in torch.autograd.grad(measure(*outputs, positions), outputs)]
    for index, (embedding_gradient, logit_gradient) in enumerate(zip(*cached, strict=True)):
        embeddings, logits = forward(index)
        engine.backward((embeddings * embedding_gradient).sum() + (logits * logit_gradient).sum())
    return shares
