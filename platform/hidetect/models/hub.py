"""Pretrained models, from a folder or the Hugging Face hub."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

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


def weight_bytes(folder: str | Path) -> int:
    return sum(file.stat().st_size for file in Path(folder).iterdir() if file.suffix in (".safetensors", ".bin"))


def load_trained(loader: Any, folder: str | Path, dtype: Any) -> Any:
    """A model with its own head, by one of transformers' Auto classes."""
    model, report = loader.from_pretrained(folder, dtype=dtype, trust_remote_code=False, output_loading_info=True)
    # transformers fills missing layers with random numbers.
    if missing := [key for key in report["missing_keys"] if key.endswith("weight")]:
        raise HidetectError(f"The weights in {folder} lack {min(missing)}. Name a model that was trained for this.")
    return model


def cache_folder() -> Path:
    """Where converted models and copies of remote detectors are kept. Anything in it can be made again."""
    base = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    return Path(os.environ.get("HIDETECT_CACHE") or base / "hidetect")
