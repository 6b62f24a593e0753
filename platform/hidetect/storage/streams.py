"""A file's bytes, unpacked, and its lines."""

import codecs
import gzip
import io
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from json import detect_encoding
from typing import Any

from upath import UPath

from hidetect.errors import HidetectError, first_line
from hidetect.storage.files import is_local, locate
from hidetect.storage.records import MAX_RECORD_BYTES
from hidetect.storage.shard import FilePart

Stream = io.BufferedIOBase

_HEAD_BYTES = 256 * 2**10
_REQUEST_BYTES = 4 * 2**20


def _as_windows_1252(error: Any) -> tuple[str, int]:
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


# Byte by byte, not file by file: one damaged line must not change how the others are read.
codecs.register_error("windows-1252", _as_windows_1252)


class UnreachableError(HidetectError):
    """The store failed, not the file: its records must be read again, never rejected."""


class _Source(io.RawIOBase):
    """Remembers a failure of the store, which parsers would report as damage or swallow."""

    failure: Exception | None = None
    file: Any = None

    def open(self, path: UPath) -> Stream:
        try:
            if is_local(path):
                self.file = io.FileIO(path.path)
                return io.BufferedReader(self, 2**16)
            path.fs.invalidate_cache(path.path)
            self.file = path.fs.open(path.path, "rb", cache_type="none")
            return io.BufferedReader(self, min(_REQUEST_BYTES, getattr(self.file, "size", None) or 2**16))
        except Exception as error:
            self.failure = error
            raise

    def close(self) -> None:
        if self.file is not None:
            self.file.close()
        super().close()

    def readinto(self, buffer: Any) -> int:
        try:
            return self.file.readinto(buffer)
        except Exception as error:
            self.failure = error
            raise

    def seek(self, offset: int, whence: int = 0) -> int:
        return self.file.seek(offset, whence)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True


@contextmanager
def open_part(part: FilePart) -> Iterator[tuple[Stream, Callable[[], None]]]:
    """The whole file, unpacked, and a check that raises UnreachableError once the store has failed."""
    source = _Source()

    def check_store() -> None:
        if source.failure:
            raise UnreachableError(f"Cannot read {part.url}: {first_line(source.failure)}") from source.failure

    try:
        with source.open(locate(part.url)) as stream:
            yield unpack(stream), check_store
    finally:
        check_store()


def unpack(stream: Stream) -> Stream:
    """By content, since downloads and stores often unpack a file and leave its name."""
    magic = stream.read(4)
    stream.seek(0)
    if magic.startswith(b"\x1f\x8b"):
        return gzip.GzipFile(fileobj=stream)
    if magic == b"\x28\xb5\x2f\xfd" or magic[1:] == b"\x2a\x4d\x18":
        if sys.version_info >= (3, 14):
            from compression import zstd
        else:
            from backports import zstd
        # Reddit's dumps, among others, are packed with --long=31.
        return zstd.ZstdFile(stream, options={zstd.DecompressionParameter.window_log_max: 31})
    return stream


def codec(head: bytes) -> tuple[str, str]:
    """The `encoding` and `errors` with which to read a file that starts so."""
    encoding = detect_encoding(head)
    return encoding, "windows-1252" if encoding.startswith("utf-8") else "replace"


def decode(data: bytes) -> str:
    return io.TextIOWrapper(io.BytesIO(data), *codec(data)).read()


def read_head(stream: Stream) -> bytes:
    """The start of a stream, which is then rewound. Damage is left for the real read to meet."""
    head = b""
    with suppress(Exception):
        while len(head) < _HEAD_BYTES and (more := stream.read1(_HEAD_BYTES - len(head))):
            head += more
    stream.seek(0)
    return head


def text_lines(stream: Stream, head: bytes) -> Iterator[str | None]:
    """Lines that end at CR or LF only, never at U+2028. None stands for one that is over the limit."""
    text = io.TextIOWrapper(stream, *codec(head))  # type: ignore[type-var]
    while line := text.readline(MAX_RECORD_BYTES):
        yield line if finish_line(text, line) else None


def finish_line(stream: Any, start: str | bytes) -> bool:
    """Whether `start` is a whole line. If it is not, the rest is passed over without being kept."""
    if len(start) < MAX_RECORD_BYTES:
        return True
    while start and start[-1:] not in ("\n", b"\n"):
        start = stream.readline(2**20)
    return False
