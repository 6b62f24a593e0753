"""Find a field by the name that a person would give it."""

import math
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache
from itertools import islice
from typing import Any

from hidetect.storage.streams import decode

MISSING: Any = object()


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """The same for `Text` and `text`, and for `Essay text` and `essay_text`."""
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


def find_key(fields: Mapping[str, Any], name: str) -> str | None:
    if name in fields:
        return name
    return _folded(tuple(fields)).get(fold(name))


@lru_cache(maxsize=16)
def _folded(keys: tuple[str, ...]) -> dict[str, str]:
    return {fold(key): key for key in reversed(keys)}


def lookup(fields: Any, name: str) -> Any:
    """The value of `name`, which may be a path such as `meta.body` or `choices.0.text`, or MISSING."""
    if isinstance(fields, list):
        fields = {str(index): value for index, value in enumerate(fields)}
    if not isinstance(fields, dict):
        return MISSING
    if (key := find_key(fields, name)) is not None:
        return fields[key]
    parent, _, rest = name.partition(".")
    key = find_key(fields, parent) if rest else None
    return MISSING if key is None else lookup(fields[key], rest)


def as_text(value: Any) -> str | None:
    if isinstance(value, bytes):
        return decode(value)
    return value if isinstance(value, str) else None


def as_name(value: Any) -> str | None:
    """An id, label or group as a string. pandas writes 7 as 7.0 and a gap as NaN."""
    if value is MISSING or value is None or (isinstance(value, float) and math.isnan(value)):
        return None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return (value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)).strip() or None


def list_fields(fields: Mapping[str, Any]) -> str:
    """For a message: quoted, so that a file's control characters never reach the terminal."""
    return ", ".join(repr(name[:40]) for name in islice(_paths(fields, depth=3), 30)) or "none"


def _paths(fields: Mapping[str, Any], depth: int) -> Iterator[str]:
    for key, value in fields.items():
        if isinstance(value, dict) and value and depth > 1:
            yield from (f"{key}.{path}" for path in _paths(value, depth - 1))
        else:
            yield key
