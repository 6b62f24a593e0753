"""DeepSpeed as the training loop's engine, on CPUs as on GPUs."""

from collections.abc import Callable, Iterator

import deepspeed
import torch
from deepspeed import utils
from torch import Tensor, nn

from hidetect.models.hardware import torch_dtype
from hidetect.models.network import TokenNetwork
from hidetect.training.config import DeepSpeedConfig
from hidetect.training.packing import pack_rows

_MOMENTS = ("exp_avg", "exp_avg_sq")
_BETAS = (0.9, 0.98)
_CLIP_NORM = 1.0


class DeepSpeedEngine:
    """Needs a process group. Parameters stay in fp32, and bf16 is autocast."""

    def __init__(
        self, network: TokenNetwork, device: torch.device, config: DeepSpeedConfig, weight_decay: float
    ) -> None:
        # Otherwise the first start on a CPU compiles a shared-memory op, which needs a compiler.
        deepspeed.ops.__compatible_ops__["deepspeed_shm_comm"] = False
        self.device = device
        self._example = [part.to(device) for part in network.example([4])]
        network.to(device)
        self._trained = {name: weight for name, weight in network.named_parameters() if weight.requires_grad}
        self._sharded, self._weights_sharded = config.zero > 0, config.zero == 3
        # torch's optimizer, since DeepSpeed's own would be compiled too.
        self._optimizer = torch.optim.AdamW(self._trained.values(), betas=_BETAS, weight_decay=weight_decay, fused=True)
        self.bf16 = config.precision == "bf16" or (config.precision == "auto" and torch_dtype(device) == torch.bfloat16)
        self.packs = device.type == "cpu" and pack_rows(network.encoder)
        if self.bf16:
            _round_frozen_weights(network, config.zero)
        if self.bf16 and device.type == "cpu" and not self.packs:
            # The fused kernel's backward pass in bf16 takes three times as long as plain matrix products.
            network.encoder.set_attn_implementation("eager")
        bucket = min(sum(weight.numel() for weight in self._trained.values()), 50_000_000)
        settings = {
            # The loop makes its own batches, and says when a step is complete.
            "train_micro_batch_size_per_gpu": 1,
            "managed_gradient_accumulation": False,
            "gradient_clipping": _CLIP_NORM,
            # The default buckets take 2 GB each, whatever the network's size.
            "zero_optimization": {
                "stage": config.zero,
                "overlap_comm": False,
                "reduce_bucket_size": bucket,
                "allgather_bucket_size": 50_000_000,
            },
            # With no module listed, gradients are summed over workers in fp32.
            "torch_autocast": {"enabled": self.bf16, "dtype": "bfloat16", "lower_precision_safe_modules": []},
        }
        self._engine = deepspeed.initialize(model=network, optimizer=self._optimizer, config=settings)[0]

    def __call__(self, ids: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        return self._engine(ids, mask)

    def train(self, mode: bool) -> None:
        self._engine.train(mode)

    def backward(self, loss: Tensor) -> None:
        self._engine.backward(loss)

    def step(self, lr: float) -> None:
        for group in self._engine.optimizer.param_groups:
            group["lr"] = lr
        self._engine.step()

    def trained(self) -> Iterator[tuple[str, Tensor]]:
        return self._each(utils.safe_get_full_fp32_param if self._weights_sharded else lambda weight: weight)

    def weights(self) -> dict[str, Tensor]:
        return _copies(self.trained())

    def moments(self) -> dict[str, Tensor]:
        return {f"{name}/{key}": value for key in _MOMENTS for name, value in self._moment(key).items()}

    @torch.no_grad()
    def restore(self, weights: dict[str, Tensor], moments: dict[str, Tensor], step: int) -> None:
        self._idle_step()
        for name, weight in self._trained.items():
            if self._sharded:
                utils.safe_set_full_fp32_param(weight, weights[name].to(self.device))
            else:
                weight.copy_(weights[name])
        # ZeRO copies its master weights into the network only as a step ends.
        self._idle_step()
        for name, weight in self._trained.items():
            for key in _MOMENTS:
                saved = moments[f"{name}/{key}"].to(self.device)
                if self._sharded:
                    utils.safe_set_full_optimizer_state(weight, saved, key)
                else:
                    self._optimizer.state[weight][key].copy_(saved)
        for state in self._optimizer.state.values():
            state["step"].fill_(step)

    @torch.enable_grad()
    def _idle_step(self) -> None:
        """A step that changes no weight. The optimizer has no state to overwrite before its first."""
        self.train(True)
        self.backward(0 * self(*self._example)[1].sum())
        self.step(lr=0.0)

    def _moment(self, key: str) -> dict[str, Tensor]:
        if self._sharded:
            return _copies(self._each(lambda weight: utils.safe_get_full_optimizer_state(weight, key)))
        return _copies(self._each(lambda weight: self._optimizer.state[weight][key]))

    def _each(self, whole: Callable[[Tensor], Tensor]) -> Iterator[tuple[str, Tensor]]:
        return ((name, whole(weight).detach()) for name, weight in self._trained.items())


def _copies(tensors: Iterator[tuple[str, Tensor]]) -> dict[str, Tensor]:
    return {name: tensor.to("cpu", copy=True) for name, tensor in tensors}


def _round_frozen_weights(network: nn.Module, zero: int) -> None:
    for module in network.modules():
        # Autocast would round a frozen weight again at every pass. ZeRO-3 gathers weights of one dtype only.
        if zero < 3 and isinstance(module, nn.Linear) and not module.weight.requires_grad:
            module.bfloat16()
