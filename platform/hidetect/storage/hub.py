"""Hugging Face data sets: `datasets` says which files make each split, and our readers stream them."""

import os
from pathlib import PurePosixPath

from hidetect.errors import HidetectError, first_line, require_extra
from hidetect.storage.files import locate
from hidetect.storage.listing import describe_file
from hidetect.storage.shard import FilePart

_PREFIX = "hf:"


def is_data_set(source: str) -> bool:
    """`hf:NAME` or `hf:NAME:CONFIG`. `hf://` is an ordinary fsspec URL."""
    return source.startswith(_PREFIX) and not source.startswith("hf://")


def address_of(source: str) -> str:
    """A source's name that means the same from any working directory."""
    return source if is_data_set(source) else str(locate(source))


def list_data_set(source: str) -> list[FilePart]:
    require_extra("cluster", "datasets")
    from datasets import load_dataset_builder

    name, _, config = source.removeprefix(_PREFIX).partition(":")
    try:
        by_split = load_dataset_builder(name, config or None).config.data_files or {}
        paths = [(str(split), locate(url)) for split, urls in by_split.items() for url in urls]
        infos = [path.fs.info(path.path) for _, path in paths]
    except Exception as error:  # `datasets` raises a dozen kinds
        raise HidetectError(f"Cannot open the data set {name}: {first_line(error)}") from error
    if not paths:
        return []
    root = os.path.commonpath([PurePosixPath(path.path).parent for _, path in paths])
    # `datasets` calls everything "train" when a data set has no splits.
    return [
        describe_file(path, os.path.relpath(path.path, root), info, split if len(by_split) > 1 else None)
        for (split, path), info in zip(paths, infos, strict=True)
    ]
