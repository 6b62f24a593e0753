"""Paths that are local or in an object store, and writes that land whole or not at all."""

import json
import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, Any

import xxhash
from upath import UPath

from hidetect.errors import HidetectError

_BLOCK_BYTES = 1 << 20


def locate(location: str | os.PathLike[str] | UPath) -> UPath:
    """A path or URL that means the same in every process, whatever its working directory."""
    try:
        path = UPath(location)
    except ValueError as error:
        raise HidetectError(f"Cannot use {location}: {error}. Give a path, or a URL such as s3://bucket/key.") from None
    return UPath(Path(path.path).expanduser().absolute()) if is_local(path) else path


def is_local(path: UPath) -> bool:
    return path.protocol in ("", "file", "local")


@contextmanager
def atomic_writer(path: UPath) -> Iterator[IO[bytes]]:
    """A file that appears under its name only once it is complete."""
    if not is_local(path):
        # An object store shows an upload only when it is committed.
        upload = path.fs.open(path.path, "wb", autocommit=False)
        try:
            yield upload
            upload.close()
        except BaseException:
            upload.discard()
            raise
        upload.commit()
        return
    target = Path(path.path)
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{uuid.uuid4().hex}.tmp")
    try:
        with draft.open("wb") as file:
            yield file
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


def write_bytes(path: UPath, data: bytes) -> None:
    with atomic_writer(path) as file:
        file.write(data)


def write_json(path: UPath, value: Any) -> None:
    write_bytes(path, json.dumps(value, indent=2, allow_nan=False).encode() + b"\n")


def read_json(path: UPath) -> Any:
    return json.loads(path.read_bytes())


def list_files(folder: UPath) -> list[UPath]:
    """The committed files below a folder as they are now, in order. Other processes may be writing there."""
    folder.fs.invalidate_cache()
    root = folder.path.rstrip("/")
    names = (name.removeprefix(root).lstrip("/") for name in folder.fs.find(root))
    return [folder / name for name in sorted(names) if not name.endswith((".tmp", "/"))]


def remove_tree(folder: UPath) -> None:
    folder.fs.invalidate_cache()
    with suppress(FileNotFoundError):
        folder.fs.rm(folder.path, recursive=True)


def copy_tree(source: UPath, target: UPath) -> None:
    for file in list_files(source):
        with file.open("rb") as reader, atomic_writer(target / file.relative_to(source)) as writer:
            shutil.copyfileobj(reader, writer, _BLOCK_BYTES)


def local_copy(folder: UPath, copy: Path) -> Path:
    """The folder itself where it is local. Otherwise `copy`, which is downloaded whole unless it exists."""
    if is_local(folder):
        return Path(folder.path)
    if not copy.exists():
        copy.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
            draft = Path(scratch, "draft")
            draft.mkdir()
            copy_tree(folder, UPath(draft))
            try:
                draft.rename(copy)
            except OSError:
                if not copy.exists():  # or else another process finished the same download first
                    raise
    return copy


def folder_digest(folder: Path) -> str:
    """A hash of the names and contents of a folder's files, hidden ones aside."""
    digest = xxhash.xxh3_128()
    for path in sorted(filter(Path.is_file, folder.rglob("[!.]*"))):
        digest.update(f"{path.relative_to(folder).as_posix()}\0".encode())
        with path.open("rb") as file:
            while block := file.read(_BLOCK_BYTES):
                digest.update(block)
    return digest.hexdigest()
