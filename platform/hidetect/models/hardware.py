"""Where a model runs, and in what precision."""

from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from hidetect.errors import HidetectError

if TYPE_CHECKING:
    import torch


@dataclass(frozen=True)
class Runtime:
    device: str = "auto"  # auto, cpu, cuda or cuda:N
    threads: int | None = None  # on a CPU; None takes every core
    backend: str = "auto"  # auto, torch or openvino; auto is OpenVINO on a CPU

    def __post_init__(self) -> None:
        check_device(self.device.partition(":")[0])
        if self.backend not in ("auto", "torch", "openvino"):
            raise HidetectError(f"Unknown backend '{self.backend}'. Choose from: auto, torch, openvino.")

    def uses_gpu(self) -> bool:
        # Importing torch takes seconds, so it is asked only where a GPU driver is in sight.
        if self.device == "cpu" or (self.device == "auto" and not _gpu_driver_present()):
            return False
        return torch_device(self).type == "cuda"

    def uses_openvino(self) -> bool:
        if self.backend != "auto":
            return self.backend == "openvino"
        return not self.uses_gpu() and find_spec("openvino") is not None


def check_device(device: str) -> None:
    if device not in ("auto", "cpu", "cuda"):
        raise HidetectError(f"Unknown device '{device}'. Choose from: auto, cpu, cuda.")


def torch_device(runtime: Runtime) -> "torch.device":
    import torch

    if runtime.threads:
        torch.set_num_threads(runtime.threads)
    if runtime.device == "auto":
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    if runtime.device != "cpu" and not torch.cuda.is_available():
        raise HidetectError("A GPU was asked for, but torch sees none. Use the device 'cpu' or 'auto'.")
    return torch.device(runtime.device)


def torch_dtype(device: "torch.device") -> "torch.dtype":
    """bf16 where the hardware computes in it. Emulated, it is far slower than fp32."""
    import torch

    if device.type == "cuda":
        native = torch.cuda.is_bf16_supported(including_emulation=False)
    else:
        native = torch.cpu._is_avx512_bf16_supported() or torch.cpu._is_amx_tile_supported()
    return torch.bfloat16 if native else torch.float32


def _gpu_driver_present() -> bool:
    drivers = ("/dev/nvidiactl", "/dev/kfd", "/dev/dxg", "C:/Windows/System32/nvcuda.dll")
    return any(Path(driver).exists() for driver in drivers)
