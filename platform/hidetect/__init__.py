"""Find AI-written text, also when it was disguised."""

import os
from importlib import import_module
from typing import TYPE_CHECKING, Any

from hidetect.errors import HidetectError

if TYPE_CHECKING:
    from hidetect.detection.detector import Detector
    from hidetect.detection.result import Result, Span

# Here, so that they hold in every process, a cluster's workers too: the hub is asked for files and nothing else.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

__all__ = ["Detector", "HidetectError", "Result", "Span"]

_MODULES = {"Detector": "detector", "Result": "result", "Span": "result"}


def __getattr__(name: str) -> Any:
    # Lazy, so that `hidetect --help` does not load the scoring stack.
    if name not in _MODULES:
        raise AttributeError(f"module 'hidetect' has no attribute {name!r}")
    return getattr(import_module(f"hidetect.detection.{_MODULES[name]}"), name)
