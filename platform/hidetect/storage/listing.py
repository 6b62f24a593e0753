"""The files that a file name, folder, glob or URL stands for."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from upath import UPath

from hidetect.errors import HidetectError, first_line
from hidetect.storage.files import is_local, locate
from hidetect.storage.shard import FilePart

# What editors, archivers, Spark and our own jobs leave beside the data.
_BOOKKEEPING = re.compile(
    r"(^|/)(\.|~\$|(_progress|_temporary|_delta_log|__MACOSX|__pycache__)/"
    r"|(_SUCCESS|_metadata|_common_metadata|Thumbs\.db|desktop\.ini)$)"
)
_WILDCARD = re.compile(r"[*?[]")


def list_source(source: str, exclude: UPath | None = None) -> list[FilePart]:
    try:
        path = locate(source)
        path.fs.invalidate_cache()
        found = list(_find(path))
    except Exception as error:  # each fsspec backend has errors of its own
        raise HidetectError(f"Cannot list {source}: {first_line(error)}") from error
    if exclude is not None and exclude.fs.protocol == path.fs.protocol:
        real = os.path.realpath if is_local(path) else str
        inside = real(exclude.path).rstrip("/") + "/"
        found = [(name, info) for name, info in found if not real(info["name"]).startswith(inside)]
    return [describe_file(path, name, info) for name, info in sorted(found, key=lambda entry: entry[0])]


def describe_file(origin: UPath, name: str, info: dict[str, Any], split: str | None = None) -> FilePart:
    stamps = (info.get(key) for key in ("ETag", "etag", "blob_id", "mtime", "LastModified", "created"))
    size = info["size"] or 0
    return FilePart(
        url=info["name"] if is_local(origin) else origin.fs.unstrip_protocol(info["name"]),
        name=os.fsencode(name).decode(errors="backslashreplace"),
        size=size,
        version=f"{size} {next(filter(None, stamps), '')}",
        split=split,
    )


def _find(path: UPath) -> Iterator[tuple[str, dict[str, Any]]]:
    fs, root = path.fs, path.path.rstrip("/")
    if fs.isfile(root):
        yield path.name, fs.info(root)
        return
    # A folder may really be called "essays [2024]".
    if (wildcard := _WILDCARD.search(root)) and not fs.isdir(root):
        entries = fs.glob(root, detail=True)
        root = root[: wildcard.start()].rpartition("/")[0]
        expand = {"directory"} if "**" not in path.path else set()
    else:
        entries, expand = fs.find(root or "/", detail=True), set()
    yield from _files(fs, root, entries, expand)


def _files(fs: Any, root: str, entries: dict[str, Any], expand: set[str]) -> Iterator[tuple[str, Any]]:
    for location, info in entries.items():
        name = location.removeprefix(root).lstrip("/")
        if _BOOKKEEPING.search(name) or location.endswith("/"):
            continue
        if info.get("islink") and os.path.exists(location):
            target = os.path.realpath(location)
            if os.path.isdir(target):
                # A link to a folder above itself would be followed for ever.
                above = {os.path.realpath(parent) for parent in Path(location).parents}
                if not any(f"{folder}/".startswith(f"{target}/") for folder in above):
                    yield from _files(fs, root, fs.find(f"{location}/", detail=True), set())
                continue
            info = {**fs.info(target), "name": location}
        if info["type"] == "file":
            yield name, info
        elif info["type"] in expand:
            yield from _files(fs, root, fs.find(location, detail=True), set())
