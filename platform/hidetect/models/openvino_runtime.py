"""Scoring with OpenVINO, the fastest faithful runtime on a CPU. It also starts without importing torch."""

import sys
import tempfile
import threading
import warnings
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hidetect.models.forward import Forward, Loader, Outputs, Padded
from hidetect.models.hardware import Runtime
from hidetect.models.hub import cache_folder
from hidetect.storage.files import folder_digest

if TYPE_CHECKING:
    from hidetect.models.network import TokenNetwork

# OpenVINO reports its own import to a server, unless its telemetry package fails to import.
sys.modules["openvino_telemetry"] = None  # type: ignore[assignment]
import openvino  # noqa: E402

_GRAPH = "graph.xml"
_TOLERANCE = 0.01  # in logits, between torch and the converted graph, both in fp32


def load_openvino(folder: Path, load: Loader, runtime: Runtime) -> Forward | None:
    """The folder's converted graph, made on first use and cached. None where it cannot be converted."""
    cached = cache_folder() / "openvino" / f"{folder_digest(folder)}-{openvino.__version__.split('-')[0]}"
    core = openvino.Core()
    graph = core.read_model(cached / _GRAPH) if (cached / _GRAPH).exists() else _convert(load(folder), core, cached)
    if graph is None:
        return None
    native_bf16 = "BF16" in core.get_property("CPU", "OPTIMIZATION_CAPABILITIES")
    settings = {
        # Left alone, Arm computes in fp16, which transformers overflow.
        "INFERENCE_PRECISION_HINT": "bf16" if native_bf16 else "f32",
        "INFERENCE_NUM_THREADS": runtime.threads or 0,
        "DYNAMIC_QUANTIZATION_GROUP_SIZE": 0,
        "ENABLE_CPU_PINNING": False,  # pinned, every process on a machine would take the same cores
    }
    request = core.compile_model(graph, "CPU", settings).create_infer_request()
    in_use = threading.Lock()

    def forward(batches: list[Padded]) -> list[Outputs]:
        with in_use:
            return [request.infer(list(batch)).to_tuple() for batch in batches]

    return forward


def _convert(module: "TokenNetwork", core: openvino.Core, cached: Path) -> openvino.Model | None:
    import torch

    example, other = module.example([9, 6]), module.example([40, 23, 3])
    shapes = [[-1, -1, *part.shape[2:]] for part in example]
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        try:
            graph = openvino.convert_model(module, example_input=example, input=shapes)
            # A trace can freeze a shape or a branch, so the graph must prove itself on another batch.
            checked = core.compile_model(graph, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
            logits = checked([part.numpy() for part in other]).to_tuple()[-1]
        except Exception:  # each architecture fails in a way of its own, and torch can run them all
            return None
        if not np.allclose(logits, module(*other)[-1].numpy(), atol=_TOLERANCE):
            return None
    # A read-only cache, or another process that finished first, is no reason to fail.
    with suppress(OSError):
        cached.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cached.parent) as scratch:
            openvino.save_model(graph, Path(scratch, "draft", _GRAPH), compress_to_fp16=False)
            Path(scratch, "draft").rename(cached)
    return graph
