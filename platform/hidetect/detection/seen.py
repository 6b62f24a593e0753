"""Hashes of the texts that made a detector, so that an evaluation can tell when it meets them again."""

import numpy as np
from numpy.typing import NDArray
from safetensors.numpy import load, save
from upath import UPath

from hidetect.corpora.splits import hash_of
from hidetect.storage.files import write_bytes
from hidetect.text.normalize import canonical

SEEN_FILE = "seen.safetensors"
# Of a larger corpus the lowest hashes are kept, which is an even sample.
_MOST_HASHES = 250_000


def text_hash(text: str) -> int:
    return hash_of(canonical(text))


def read_seen(folder: UPath) -> NDArray[np.uint64]:
    try:
        return load((folder / SEEN_FILE).read_bytes())["hashes"]
    except FileNotFoundError:
        return np.empty(0, np.uint64)


def write_seen(folder: UPath, hashes: NDArray[np.uint64]) -> None:
    write_bytes(folder / SEEN_FILE, save({"hashes": np.unique(hashes)[:_MOST_HASHES]}))
