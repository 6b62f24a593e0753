"""The one loop that trains encoders. Every worker runs it, on the engine that it is handed."""

import math
import time
from dataclasses import dataclass

import psutil
import torch
from torch import Tensor
from torch.nn import functional
from upath import UPath

from hidetect.errors import HidetectError
from hidetect.training.checkpoint import Checkpoint
from hidetect.training.config import StageConfig
from hidetect.training.examples import Examples
from hidetect.training.gather import rank, summed
from hidetect.training.journal import Journal
from hidetect.training.sampler import BatchPlan
from hidetect.training.step import Engine, Objective, accumulate_gradient, cut_pieces, run_piece


@dataclass(frozen=True)
class Loop:
    engine: Engine
    stage: StageConfig
    objective: Objective
    seed: int
    pad_id: int
    memory_tokens: int
    checkpoint_seconds: float

    def fit(self, train: Examples, valid: Examples, checkpoint: UPath, logs: UPath, status: UPath) -> dict[str, Tensor]:
        """Train from the checkpoint, if there is one. Returns the weights that validated best."""
        steps = count_steps(self.stage, len(train))
        validations = {math.ceil(steps * n / self.stage.validations) for n in range(1, self.stage.validations + 1)}
        plan = BatchPlan(train.labels[:, 0], self.stage.batch, self.seed)
        state = Checkpoint.read(checkpoint)
        if state.step:
            self.engine.restore(state.weights, state.moments, state.step)
            self.objective.restore(state.objective)
            state.weights = state.moments = state.objective = {}
        journal = Journal(logs, status, state.step, steps) if rank() == 0 else None
        saved_at = time.monotonic()

        while state.step < steps and state.stale < (self.stage.patience or math.inf):
            due = rank() == 0 and time.monotonic() - saved_at >= self.checkpoint_seconds
            figures, due = self._step(train, plan, state.step, steps, due)
            state.step += 1
            if state.step in validations:
                figures["validation_loss"] = loss = self._validate(valid)
                _check_finite(loss, state.step)
                state.stale += 1
                if loss < state.best_loss:
                    state.best_loss, state.best_weights, state.stale = loss, self.engine.weights(), 0
            if journal:
                journal.add(state.step, figures)
            if due:
                state.weights, state.moments = self.engine.weights(), self.engine.moments()
                if journal:
                    journal.flush()
                    state.objective = self.objective.state()
                    state.write(checkpoint)
                state.weights = state.moments = state.objective = {}
                saved_at = time.monotonic()
        if journal:
            journal.flush()
        return state.best_weights

    def _step(
        self, train: Examples, plan: BatchPlan, step: int, steps: int, due: bool
    ) -> tuple[dict[str, float], bool]:
        """One update. Workers' clocks differ, so the first one's word on checkpoints travels with the loss."""
        started, device = time.perf_counter(), self.engine.device
        chosen = plan[step]
        rows = train.tokens(chosen)
        labels = torch.from_numpy(train.labels[chosen]).to(device)
        self.engine.train(True)
        pieces, fits = cut_pieces(rows, self.pad_id, self.memory_tokens, device, self.engine.packs)
        shares = accumulate_gradient(self.engine, pieces, fits, labels, self.objective, (self.seed, step))
        *totals, any_due = summed(torch.stack([*shares.values(), shares["loss"].new_tensor(due)])).tolist()
        figures = dict(zip(shares, totals, strict=True))
        _check_finite(figures["loss"], step + 1)
        lr = learning_rate(self.stage, step, steps)
        self.engine.step(lr)
        rate = sum(map(len, rows)) / (time.perf_counter() - started)
        return figures | {"lr": lr, "tokens_per_second": rate, "megabytes": _memory(device) / 1e6}, bool(any_due)

    @torch.no_grad()
    def _validate(self, valid: Examples) -> float:
        """Cross-entropy, with the classes weighed alike."""
        self.engine.train(False)
        device = self.engine.device
        origins = torch.from_numpy(valid.labels[:, -1]).to(device)
        losses = torch.zeros(2, device=device)
        for piece in cut_pieces(valid.tokens(range(len(valid))), self.pad_id, self.memory_tokens, device)[0]:
            _, logits = run_piece(self.engine, piece)
            own = origins[piece.positions]
            losses.index_add_(
                0, own, functional.binary_cross_entropy_with_logits(logits, own.float(), reduction="none")
            )
        return float((summed(losses) / origins.bincount(minlength=2).clamp(min=1)).mean())


def count_steps(stage: StageConfig, rows: int) -> int:
    steps = math.ceil(stage.epochs * rows / stage.batch)
    return min(steps, stage.max_steps or steps)


def learning_rate(stage: StageConfig, step: int, steps: int) -> float:
    """A linear warm-up, then a cosine down to zero."""
    warmup = min(stage.warmup, steps // 10)
    if step < warmup:
        return stage.lr * (step + 1) / warmup
    return stage.lr * (1 + math.cos(math.pi * (step - warmup) / (steps - warmup))) / 2


def _memory(device: torch.device) -> int:
    return torch.cuda.max_memory_allocated(device) if device.type == "cuda" else psutil.Process().memory_info().rss


def _check_finite(loss: float, step: int) -> None:
    if not math.isfinite(loss):
        raise HidetectError(
            f"The loss became {loss} at step {step}. Train into a new OUT with a lower lr for this stage."
        )
