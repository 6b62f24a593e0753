"""Hashed n-grams of words, of word shapes and of characters, for a whole batch at once.

Saved weights are indexed by these hashes: any change here needs a new kind of stage.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Hashes = NDArray[np.uint64]

# Around every window, and longer than any n-gram, so that none reaches into a neighbour.
_BORDER = b" \x01 \x01 "
_GOLDEN = np.uint64(0x9E3779B97F4A7C15)
_LOW_BYTES = np.array([(1 << 8 * count) - 1 for count in range(9)], dtype=np.uint64)
_IN_WORD = np.array([code > 127 or chr(code).isalnum() or chr(code) == "'" for code in range(256)])
_LONGEST_FUNCTION_WORD = 4


def most_windows(bits: int) -> int:
    """A window's number and a bucket share one 32-bit key, and small batches stay in the CPU's cache."""
    return min(32, 1 << (32 - bits))


def buckets(windows: Sequence[str], bits: int) -> tuple[NDArray[np.uint32], NDArray[np.uint32]]:
    """The distinct buckets of each window's n-grams, as (window, bucket) pairs in order."""
    parts = [window.encode() + _BORDER for window in windows]
    data = b"".join([_BORDER, *parts])
    starts = np.cumsum([len(_BORDER), *map(len, parts)])
    numbers = np.arange(len(windows), dtype=np.uint32) << np.uint32(bits)
    token_starts, words, shapes = _tokens(data)

    def keys(hashes: Hashes, counts: NDArray[np.intp]) -> NDArray[np.uint32]:
        # An n-gram belongs to the window that it ends in.
        own = hashes[len(hashes) - counts.sum() :]
        return (own >> np.uint64(64 - bits)).astype(np.uint32) | np.repeat(numbers, counts)

    tokens = np.diff(np.searchsorted(token_starts, starts))
    shape_pairs = _chain(shapes, shapes)
    characters = (_eight_bytes(data)[: len(data) - 3] & _LOW_BYTES[4]) * _GOLDEN
    found = np.concatenate(
        [
            *(keys(grams, tokens) for grams in (words, _chain(words, words), shape_pairs, _chain(shape_pairs, shapes))),
            keys(characters, np.diff(starts)),
        ]
    )
    found.sort()
    found = found[np.concatenate(([True], found[1:] != found[:-1]))]
    return found >> np.uint32(bits), found & np.uint32((1 << bits) - 1)


def _tokens(data: bytes) -> tuple[NDArray[np.intp], Hashes, Hashes]:
    """Where each word or mark starts, its hash in lower case, and the hash of its shape.

    A short word is its own shape. A long one keeps only its capital and its last two letters, which
    leaves the grammar of a sentence and drops its topic.
    """
    codes = np.frombuffer(data, np.uint8)
    in_word, visible = _IN_WORD[codes], codes != ord(" ")
    joined = in_word[1:] & in_word[:-1]
    # The data starts and ends with a space.
    starts = np.flatnonzero(visible[1:] & ~joined) + 1
    ends = np.flatnonzero(visible[:-1] & ~joined) + 1
    lengths = ends - starts
    lower = _eight_bytes(data.lower())
    opening = lower[starts] & _LOW_BYTES[np.minimum(lengths, 8)]
    ending = lower[np.maximum(ends - 4, starts)] & _LOW_BYTES[np.minimum(lengths, 4)]
    words = _mix(_mix(opening) + ending + (lengths.astype(np.uint64) << np.uint64(32)))
    capital = ((codes[starts] >= ord("A")) & (codes[starts] <= ord("Z"))).astype(np.uint64)
    shape = np.where(lengths <= _LONGEST_FUNCTION_WORD, opening, (ending >> np.uint64(16)) << np.uint64(32))
    return starts, words, _mix(_mix(shape + (capital << np.uint64(48))))


def _eight_bytes(data: bytes) -> Hashes:
    """At each offset, the next eight bytes as one number."""
    return np.ndarray(len(data), "<u8", data + bytes(8), strides=(1,))


def _chain(grams: Hashes, tokens: Hashes) -> Hashes:
    """Each n-gram, lengthened by the token that follows it."""
    following = tokens[len(tokens) - len(grams) + 1 :]
    return _mix(_mix(grams[:-1]) + following)


def _mix(values: Hashes) -> Hashes:
    return (values ^ (values >> np.uint64(31))) * _GOLDEN
