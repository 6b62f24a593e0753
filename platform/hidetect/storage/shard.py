"""The units of work that a source is cut into."""

from dataclasses import dataclass
from pathlib import PurePosixPath

from xxhash import xxh3_64_hexdigest

_DOCUMENTS = {
    ".txt": "text",
    ".text": "text",
    ".md": "text",
    ".markdown": "text",
    ".html": "html",
    ".htm": "html",
    ".docx": "docx",
    ".pdf": "pdf",
}
_TABLES = {
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".csv": "csv",
    ".tsv": "csv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".arrow": "arrow",
    ".wet": "wet",
}
COMPRESSED_SUFFIXES = (".gz", ".zst", ".zstd")
FORMAT_HINT = "The formats are .jsonl, .json, .csv, .tsv, .parquet, .arrow, .wet, .txt, .md, .html, .docx and .pdf."


def unpacked_name(name: str) -> PurePosixPath:
    path = PurePosixPath(name)
    return path.with_suffix("") if path.suffix.lower() in COMPRESSED_SUFFIXES else path


def format_of(name: str) -> str | None:
    suffix = unpacked_name(name).suffix.lower()
    return _TABLES.get(suffix) or _DOCUMENTS.get(suffix)


@dataclass(frozen=True, slots=True)
class FilePart:
    """A whole file, or the records that begin within a range of its bytes."""

    url: str
    name: str  # below the source, so that a copy elsewhere gives the same ids
    size: int  # of the part
    version: str  # changes when the file does
    start: int = 0
    whole: bool = True
    split: str | None = None  # where a data set's description or the file's name puts it

    @property
    def format(self) -> str | None:
        return format_of(self.name)

    @property
    def is_document(self) -> bool:
        return self.format in _DOCUMENTS.values()

    @property
    def key(self) -> str:
        return xxh3_64_hexdigest(ascii((self.name, self.version, self.start, self.size, self.split)).encode())

    def holds(self, offset: int) -> bool:
        return self.whole or self.start <= offset < self.start + self.size


@dataclass(frozen=True, slots=True)
class Shard:
    files: tuple[FilePart, ...]
    sample: int | None = None  # set by `plan_corpus`: only groups that hash to this or less are read

    @property
    def key(self) -> str:
        return xxh3_64_hexdigest(ascii(([part.key for part in self.files], self.sample)).encode())

    @property
    def size(self) -> int:
        return sum(part.size for part in self.files)
