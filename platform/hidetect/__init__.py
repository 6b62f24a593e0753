"""Find AI-written text, also when it was disguised."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from hidetect.errors import HidetectError

if TYPE_CHECKING:
    from hidetect.detection.detector import Detector
    from hidetect.detection.result import Result, Span

__all__ = ["Detector", "HidetectError", "Result", "Span"]

_MODULES = {"Detector": "detector", "Result": "result", "Span": "result"}


def __getattr__(name: str) -> Any:
    # Lazy, so that `hidetect --help` does not load the scoring stack.
    if name not in _MODULES:
        raise AttributeError(f"module 'hidetect' has no attribute {name!r}")
    return getattr(import_module(f"hidetect.detection.{_MODULES[name]}"), name)
