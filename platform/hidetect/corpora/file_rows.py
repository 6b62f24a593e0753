"""The labelled rows of one file."""

from collections.abc import Iterator
from typing import Any, cast

from hidetect.corpora.config import COLUMNS, CorpusConfig
from hidetect.corpora.levels import LEVELS, level_of
from hidetect.corpora.native import LAYOUTS, TEXT_COLUMNS, Fields
from hidetect.corpora.row import Label, Row
from hidetect.corpora.spellings import as_key, known_labels, label_of, split_named_in, unless_none
from hidetect.errors import HidetectError
from hidetect.storage.documents import check_length
from hidetect.storage.fields import MISSING, as_name, as_text, list_fields, lookup
from hidetect.storage.read import read_items
from hidetect.storage.records import Item, Reject
from hidetect.storage.shard import FilePart, unpacked_name


class FileRows:
    def __init__(self, part: FilePart, config: CorpusConfig) -> None:
        self.part = part
        self.format = "table" if part.is_document else config.format
        self.mapped = {} if part.is_document else config.columns
        self.columns = {name: name for name in COLUMNS} | self.mapped
        self.labels = known_labels(config.labels)
        self.levels = {as_key(attack): level for attack, level in config.levels.items()}
        # human/essay.txt and ai.jsonl need no label column.
        *folders, stem = unpacked_name(part.name).with_suffix("").parts
        names = folders if part.is_document else [*folders, stem]
        known = [name for name in names if as_key(name) in self.labels]
        self.label = known[-1] if known else folders[0] if part.is_document else None
        self.source = folders[0] if part.is_document else stem

    def __iter__(self) -> Iterator[Row]:
        layout = None
        for item in read_items(self.part, (self.columns["text"], *TEXT_COLUMNS)):
            if isinstance(item, Reject):
                raise HidetectError(f"{item.source}:{item.position}: {item.detail}")
            try:
                layout = layout or self._layout(item)
                for fields in self._fields(item, layout):
                    if row := self._row(fields, item):
                        yield row
            except HidetectError as error:
                raise HidetectError(f"{item.place}: {error}") from None

    def _layout(self, first: Item) -> str:
        # A mistyped group column would otherwise leak groups across the splits unnoticed.
        for name, column in self.mapped.items():
            if column and self.part.start == 0 and lookup(first.fields, column) is MISSING:
                raise self._no_column(name, first)
        if self.format != "auto":
            return self.format
        if self.mapped.keys() & {"text", "label"}:
            return "table"
        known = (name for name, layout in LAYOUTS.items() if layout.recognises(first.fields, self.part))
        return next(known, "table")

    def _fields(self, item: Item, layout: str) -> list[Fields]:
        columns = self.columns if layout == "table" else self.mapped
        fields = {name: column and lookup(item.fields, column) for name, column in columns.items()}
        if layout == "table":
            if fields["text"] is MISSING:
                raise self._no_column("text", item)
            if fields["label"] is MISSING and not self.label:
                raise self._no_column("label", item)
            return [fields]
        try:
            return [native | fields for native in LAYOUTS[layout].rows(item, self.part)]
        except (KeyError, TypeError, ValueError, AttributeError):
            raise HidetectError(
                f"Not a record of {layout}: its fields are {list_fields(item.fields)}. Set corpus.format."
            ) from None

    def _no_column(self, name: str, item: Item) -> HidetectError:
        found = list_fields(item.fields)
        return HidetectError(f"No column {self.columns[name]!r}. Set corpus.columns.{name} to one of: {found}.")

    def _row(self, fields: Fields, item: Item) -> Row | None:
        if not (text := _text(fields.pop("text"))) or text.isspace():
            return None
        named = {name: as_name(value) for name, value in fields.items() if value is not MISSING}
        if (label := label_of(named.get("label", self.label), self.labels)) == "skip":
            return None
        row_id, split = named.get("id"), self._split(named.get("split"))
        attack = unless_none(named.get("attack"))
        method = unless_none(named.get("method")) or (attack and attack.partition(":")[0].lower()) or None
        return Row(
            id=row_id or item.place,
            text=text,
            label=cast(Label, label),
            # train.csv and test.csv may both count their ids from 1.
            group=named.get("group") or (f"{split}:{row_id}" if split and row_id else row_id) or item.place,
            split=split,
            method=method,
            level=method and self._level(method, named.get("level")),
            attack=attack,
            domain=named.get("domain"),
            generator=named.get("generator"),
            source=named.get("source") or self.source,
        )

    def _split(self, spelling: str | None) -> str | None:
        if spelling is None:
            return split_named_in(self.part.split or "") if self.columns["split"] else None
        if split := split_named_in(spelling):
            return split
        raise HidetectError(
            f"Unknown split {spelling[:40]!r}. Use train, valid or test, or set corpus.columns.split=null."
        )

    def _level(self, method: str, stated: str | None) -> str:
        return self.levels.get(as_key(method)) or (stated if stated and stated in LEVELS else level_of(method))


def _text(value: Any) -> str | None:
    if (text := as_text(value)) is None and as_name(value) is not None:
        raise HidetectError(f"The text is of type {type(value).__name__}. Set corpus.columns.text to a string.")
    check_length(len(text or ""))
    return text
