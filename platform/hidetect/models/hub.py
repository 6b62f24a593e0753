"""Pretrained models, from a folder or the Hugging Face hub."""

import os
from dataclasses import dataclass
from pathlib import Path

from hidetect.errors import HidetectError, first_line

_SMALL_FILES = ["*.json", "*.txt", "*.model", "*.spm", "*.jinja"]
# In order of preference. Loaders read the older format with torch's weights-only unpickler.
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")


@dataclass(frozen=True)
class HubModel:
    revision: str | None  # the hub's commit; None for a folder
    folder: Path


def absolute_if_folder(name: str) -> str:
    """A model's name that means the same to workers, whose working directory differs."""
    path = Path(name).expanduser()
    return str(path.absolute()) if path.is_dir() else name


def resolve(name: str, revision: str | None = None, *, weights: bool = True) -> HubModel:
    """A model's files on this machine. The hub is asked only for what the cache lacks."""
    if Path(name).expanduser().is_dir():
        return HubModel(None, Path(name).expanduser().absolute())
    from huggingface_hub import snapshot_download

    cause = "it has no weights"
    for offline in (True, False):
        for needed in _WEIGHTS if weights else ["config.json"]:
            try:
                found = snapshot_download(
                    name,
                    revision=revision,
                    allow_patterns=[*_SMALL_FILES, needed],
                    ignore_patterns="*/*",
                    local_files_only=offline,
                )
            except Exception as error:  # the hub's client and its HTTP library share no base class
                cause = first_line(error)
                if offline:
                    continue
                break
            folder = Path(found)
            # Another program may have cached the weights without the tokenizer.
            whole = not offline or any(folder.glob("tokenizer*.json")) or any(folder.glob("vocab.*"))
            if whole and any(folder.glob(needed)) and (folder / "config.json").exists():
                return HubModel(folder.name, folder)
    raise HidetectError(
        f"Cannot get the model '{name}': it is not a folder, not cached, and the hub did not give it ({cause})"
    )


def cache_folder() -> Path:
    """Where converted models and copies of remote detectors are kept. Anything in it can be made again."""
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("HIDETECT_CACHE") or base / "hidetect")
