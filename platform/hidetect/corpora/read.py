"""Stream the labelled rows of a corpus: `plan_corpus`, then `read_rows` on each shard."""

import heapq
import re
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from upath import UPath
from xxhash import xxh3_64_intdigest

from hidetect.corpora.config import COLUMNS, CorpusConfig
from hidetect.corpora.levels import LEVELS, level_of
from hidetect.corpora.native import LAYOUTS, TEXT_COLUMNS, Fields
from hidetect.corpora.row import Label, Row
from hidetect.errors import HidetectError
from hidetect.storage.documents import check_length
from hidetect.storage.fields import MISSING, as_name, as_text, fold, list_fields, lookup
from hidetect.storage.plan import plan_shards
from hidetect.storage.read import read_items
from hidetect.storage.records import Item, Reject
from hidetect.storage.shard import FilePart, Shard, unpacked_name

__all__ = ["CorpusConfig", "plan_corpus", "read_rows"]

# No numbers and no true or false: corpora disagree on which way they point.
_LABELS = {
    **dict.fromkeys(("human", "human_written", "human_generated", "person"), "human"),
    **dict.fromkeys(("ai", "ai_generated", "ai_written", "machine", "machine_generated"), "ai"),
    **dict.fromkeys(("generated", "llm", "gpt", "chatgpt"), "ai"),
}
_SPLITS = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("valid", "validation", "val", "dev", "eval"), "valid"),
    **dict.fromkeys(("test", "testing"), "test"),
    "calibration": "calibration",
}
_NO_ATTACK = {"none", "no_attack", "null", "nan", "n/a", "na", "_", "clean", "original"}
_NOTES = re.compile(
    r"(^|/)((readme|licen[cs]e|schema|credits)\.(md|txt)|(summary|state|dataset_(infos?|dict))\.json)$", re.I
)


def plan_corpus(source: str, config: CorpusConfig, exclude: UPath | None = None) -> list[Shard]:
    """`plan_shards`, and with `config.limit` one pass that finds which groups make the sample."""
    shards = plan_shards(source, exclude)
    if config.limit is None:
        return shards
    draws = (_draw(row, config) for shard in shards for row in _rows(shard, config))
    highest = max(heapq.nsmallest(config.limit, draws), default=0)
    return [replace(shard, sample=highest) for shard in shards]


def read_rows(shard: Shard, config: CorpusConfig) -> Iterator[Row]:
    """Rows with no text and rows labelled `skip` are left out. Any other bad row raises."""
    if shard.sample is not None:
        return (row for row in _rows(shard, config) if _draw(row, config) <= shard.sample)
    if config.limit is not None:
        raise HidetectError("corpus.limit needs shards from plan_corpus, which draws the sample.")
    return _rows(shard, config)


def _draw(row: Row, config: CorpusConfig) -> int:
    return xxh3_64_intdigest(f"{config.seed}:{row.group}".encode())


def _rows(shard: Shard, config: CorpusConfig) -> Iterator[Row]:
    for part in shard.files:
        # A document has only its folder to label it, so one at the top is a note about the corpus.
        if part.format and not _NOTES.search(part.name) and ("/" in part.name or not part.is_document):
            yield from _FileReader(part, config).rows()


class _FileReader:
    def __init__(self, part: FilePart, config: CorpusConfig) -> None:
        self.part = part
        self.config = config
        self.labels = _LABELS | {fold(spelling): label for spelling, label in config.labels.items()}
        self.levels = {fold(attack): level for attack, level in config.levels.items()}
        self.columns = {name: name for name in COLUMNS} | ({} if part.is_document else config.columns)
        path = unpacked_name(part.name).with_suffix("")
        self.stem = path.name
        # human/essay.txt and ai.jsonl need no label column, and test.csv no split column.
        names = path.parts[:-1] if part.is_document else path.parts
        labels = [name for name in names if fold(name) in self.labels]
        self.label = labels[-1] if labels else names[0] if part.is_document else None
        words = [word for name in names for word in re.split(r"[\W_]+", name.lower())]
        splits = [
            _SPLITS[word] for word in re.findall(r"[a-z]+", part.split or "") + words if word in _SPLITS
        ]
        self.split = splits[0] if splits and (part.split or not part.alone) else None

    def rows(self) -> Iterator[Row]:
        layout = None
        for item in read_items(self.part, (self.columns["text"], *TEXT_COLUMNS)):
            if isinstance(item, Reject):
                raise HidetectError(f"{item.source}:{item.position}: {item.detail}")
            layout = layout or self._layout(item)
            try:
                for fields in self._fields(item, layout):
                    if row := self._row(fields, item):
                        yield row
            except HidetectError as error:
                raise HidetectError(f"{item.place}: {error}") from None

    def _layout(self, first: Item) -> str:
        if self.part.is_document:
            return "table"
        if self.config.format != "auto":
            return self.config.format
        if self.config.columns.keys() & {"text", "label"}:
            return "table"
        known = (name for name, layout in LAYOUTS.items() if layout.recognises(first.fields, self.part))
        name = next(known, "table")
        if name == "m4":
            self.split = None  # its file names say "test" of corpora that people train on
        return name

    def _fields(self, item: Item, layout: str) -> list[Fields]:
        if layout == "table":
            fields = {name: lookup(item.fields, column) for name, column in self.columns.items()}
            for name in ("text", "label"):
                if fields[name] is MISSING and not (name == "label" and self.label):
                    raise HidetectError(
                        f"No column {self.columns[name]!r}. Set corpus.columns.{name} to one of: "
                        f"{list_fields(item.fields)}."
                    )
            return [fields]
        mapped = {name: lookup(item.fields, column) for name, column in self.config.columns.items()}
        try:
            return [fields | mapped for fields in LAYOUTS[layout].rows(item, self.part)]
        except (KeyError, TypeError, ValueError, AttributeError):
            raise HidetectError(
                f"Not a record of {layout}: its fields are {list_fields(item.fields)}. Set corpus.format."
            ) from None

    def _row(self, fields: Fields, item: Item) -> Row | None:
        text = self._text(fields["text"])
        if not text.strip():
            return None
        names = {name: as_name(fields.get(name)) for name in COLUMNS[:1] + COLUMNS[2:]}
        if (label := self._label(self.label if fields["label"] is MISSING else names["label"])) == "skip":
            return None
        row_id = names["id"] or item.place
        split = self._split(names["split"])
        attack, method = (
            name if name and fold(name) not in _NO_ATTACK else None
            for name in (names["attack"], names["method"])
        )
        method = method or (attack and fold(attack.partition(":")[0]))
        return Row(
            id=row_id,
            text=text,
            label=cast(Label, label),
            # train.csv and test.csv may both count their ids from 1.
            group=names["group"] or (f"{split}:{row_id}" if split and names["id"] else row_id),
            split=split,
            method=method or None,
            level=self._level(method, names["level"]) if method else None,
            attack=attack,
            domain=names["domain"],
            generator=names["generator"],
            source=names["source"]
            or (self.part.name.partition("/")[0] if self.part.is_document else self.stem),
        )

    def _text(self, value: Any) -> str:
        if (text := as_text(value)) is None and as_name(value) is not None:
            raise HidetectError(
                f"The text is a {type(value).__name__}. Set corpus.columns.text to a string field."
            )
        check_length(len(text or ""))
        return text or ""

    def _label(self, spelling: str | None) -> str:
        if spelling is None:
            raise HidetectError("The label is empty. Label the row human or ai, or remove it.")
        key = fold(spelling)
        if label := self.labels.get(key) or self.labels.get(key.removesuffix(".0")):
            return label
        key = re.sub(r"\W", "_", key[:40]) if not re.fullmatch(r"[\w-]+", key) else key[:40]
        raise HidetectError(f"Unknown label {spelling[:40]!r}. Set corpus.labels.{key}=human, =ai or =skip.")

    def _split(self, spelling: str | None) -> str | None:
        if spelling is None:
            return self.split
        if split := _SPLITS.get(fold(spelling).partition("_")[0]):
            return split
        raise HidetectError(
            f"Unknown split {spelling[:40]!r}. Use train, valid or test, or ignore the column with "
            "corpus.columns.split=none."
        )

    def _level(self, method: str, stated: str | None) -> str:
        return self.levels.get(fold(method)) or (stated if stated and stated in LEVELS else level_of(method))
