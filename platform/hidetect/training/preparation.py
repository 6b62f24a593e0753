"""Corpus rows in; tokenised training examples and whole held-out documents out."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from math import ceil
from random import Random

import pyarrow as pa

from hidetect.corpora.config import CorpusConfig
from hidetect.corpora.read import read_rows
from hidetect.corpora.row import Row
from hidetect.corpora.splits import Splitter, hash_of
from hidetect.detection.calibrating import excerpts
from hidetect.detection.seen import text_hash
from hidetect.humanize.humanizer import Humanizer
from hidetect.models.batching import Tokens
from hidetect.models.coco import GraphTokenizer
from hidetect.models.hardware import Runtime
from hidetect.models.tokens import WindowTokenizer
from hidetect.storage.shard import Shard
from hidetect.text.language import obstacle
from hidetect.training.config import TrainConfig
from hidetect.training.thinning import Cell
from hidetect.training.workspace import FOLDS

_LABELS = [("is_ai", pa.bool_()), ("method", pa.string())]
EXAMPLES = pa.schema(
    [
        ("key", pa.uint64()),
        *_LABELS,
        ("level", pa.string()),
        ("fold", pa.int8()),
        ("text", pa.string()),
        ("tokens", pa.list_(pa.int32())),
    ]
)
GRAPH_TOKENS = "graph_tokens"  # one more column, where a CoCo stage is trained
VALID_FOLD = -1
DOCUMENTS = pa.schema(
    [("split", pa.string()), *_LABELS, ("group", pa.string()), ("excerpt", pa.bool_()), ("text", pa.string())]
)

_LARGEST_FAMILY = 64
_SHORTEST_CROP = 0.3  # of a window
_FEWEST_CROP_WORDS = 5


@dataclass(frozen=True)
class Family:
    """Neighbouring rows of one group. They travel together, so that a variant can be held against its parent."""

    rows: list[Row]

    @property
    def records(self) -> int:
        return len(self.rows)

    @property
    def text(self) -> str:
        return "".join(row.text for row in self.rows)


def read_families(shard: Shard, config: CorpusConfig) -> Iterator[Family]:
    for _, rows in groupby(read_rows(shard, config), key=lambda row: row.group):
        while family := list(islice(rows, _LARGEST_FAMILY)):
            yield Family(family)


class Preparer:
    def __init__(
        self,
        config: TrainConfig,
        splitter: Splitter,
        rates: dict[Cell, float],
        humanize: set[str],
        tokenizer: tuple[str, int] | None,
        runtime: Runtime,
        graphs: Callable[[Runtime], GraphTokenizer] | None = None,
    ) -> None:
        """`humanize` holds the labels whose rows get variants."""
        self._config, self._splitter, self._rates, self._humanize = config, splitter, rates, humanize
        self._humanizer = Humanizer(config.humanize, runtime) if humanize else None
        self._tokenize = WindowTokenizer(*tokenizer) if tokenizer else None
        self._graphs = graphs(runtime) if graphs else None

    def __call__(self, families: list[Family]) -> tuple[dict[str, pa.Table], Counter[str]]:
        given = [row for family in families for row in family.rows]
        rows = [row for row in given if self._keeps(row)]
        seen = [text_hash(row.text) for row in rows if self._splitter.split_of(row) != "test"]
        if self._humanizer:
            rows += self._humanizer.variants([row for row in rows if self._gets_variants(row)])[0]
        attacked = {row.group for row in rows if row.method}
        parents: dict[str, list[str]] = {}
        for row in given:
            if row.group in attacked and not row.method:
                parents.setdefault(row.group, []).append(self._config.reading.clean(row.text))

        examples, documents = [], []
        counts: Counter[str] = Counter()
        for row in rows:
            split = self._splitter.split_of(row)
            if split in ("train", "valid"):
                own = list(self._examples(row, split, parents.get(row.group, []) if row.method else []))
                counts[f"{split}/{row.label}"] += len(own)
                examples += own
            if split == "calibration" and not counts["judged"]:
                counts["judged"] += self._config.reading.read(row.text)[0].reason is None
            if split != "train":
                documents += self._documents(row, split)
        tables = {
            "examples": self._tokenised(examples),
            "documents": pa.Table.from_pylist(documents, DOCUMENTS),
            "seen": pa.table({"hash": pa.array(seen, pa.uint64())}),
        }
        return tables, counts

    def _tokenised(self, examples: list[dict]) -> pa.Table:
        texts = [example["text"] for example in examples]
        table, field = pa.Table.from_pylist(examples, EXAMPLES), EXAMPLES.field("tokens")
        tokens: Sequence[Tokens | None]
        if self._graphs:
            marked = self._graphs(texts)
            tokens = [row[:, 0] for row in marked]
            table = table.append_column(GRAPH_TOKENS, pa.array([row.ravel() for row in marked], field.type))
        else:
            tokens = self._tokenize(texts) if self._tokenize else [None] * len(texts)
        return table.set_column(EXAMPLES.get_field_index(field.name), field, pa.array(tokens, field.type))

    def _keeps(self, row: Row) -> bool:
        split = self._splitter.split_of(row)
        if split == "calibration" and row.label == "ai":
            return False
        if split != "test" and row.generator in self._config.data.skip_generators:
            return False
        return self._drawn(row.id, self._rates[split, row.source or "", row.label])

    def _drawn(self, key: str, share: float) -> bool:
        return hash_of(f"{self._config.seed}:{key}") < share * 2**64

    def _gets_variants(self, row: Row) -> bool:
        if row.label == "human" and not self._drawn(f"careless:{row.id}", self._config.data.careless_share):
            return False
        return row.label in self._humanize and self._splitter.split_of(row) != "calibration"

    def _examples(self, row: Row, split: str, parents: list[str]) -> Iterator[dict]:
        for number, crop in enumerate(self._crops(row)):
            # A variant that reads like its parent would be its own negative.
            if len(crop.split()) < _FEWEST_CROP_WORDS or obstacle(crop) or any(crop in parent for parent in parents):
                continue
            yield {
                "key": hash_of(f"{row.id}:{number}:{crop}"),
                "is_ai": row.label == "ai",
                "method": row.method,
                "level": row.level,
                "fold": hash_of(row.group) % FOLDS if split == "train" else VALID_FOLD,
                "text": crop,
            }

    def _crops(self, row: Row) -> list[str]:
        """Excerpts of random length from random places, so that neither length nor a cut-off end tells the class."""
        reading, most = self._config.reading, self._config.data.crops
        if most is None or reading.window_characters is None:
            return reading.read(row.text)[1][:1]
        text, random = reading.clean(row.text), Random(f"{self._config.seed}:{row.id}")
        count = min(most, ceil(len(text) / reading.window_characters))
        crops = []
        for number in range(count):
            part = text[len(text) * number // count : len(text) * (number + 1) // count]
            length = int(random.uniform(_SHORTEST_CROP, 1) * reading.window_characters)
            start = random.randint(0, max(0, len(part) - length))
            # The first and last words may be cut, so they go.
            crops.append(part[start : start + length].partition(" ")[2].rpartition(" ")[0])
        return crops

    def _documents(self, row: Row, split: str) -> list[dict]:
        whole = {"split": split, "is_ai": row.label == "ai", "method": row.method, "group": row.group}
        shorter = excerpts(row.text) if split == "calibration" else []
        return [whole | {"excerpt": bool(n), "text": text} for n, text in enumerate([row.text, *shorter])]
