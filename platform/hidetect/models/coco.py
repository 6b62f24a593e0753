"""CoCo as a stage: an encoder stage that also reads each window's coherence graph.

Its folder adds coco.json, and the entity model itself where that is not on the hub.
"""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Encoding

from hidetect.models.encoder import EncoderSpec, EncoderStage
from hidetect.models.entities import EntityFinder, load_tagger, read_tags, tokenizer_of
from hidetect.models.hardware import Runtime
from hidetect.models.hub import resolve
from hidetect.models.tokens import WindowTokenizer
from hidetect.text.coherence import MARKS, Graph

GRAPH_TOKEN_WIDTH = 1 + len(MARKS)  # a token's id, then its marks
_SPEC_FILE = "coco.json"
_ENTITY_FOLDER = "entities"


@dataclass(frozen=True)
class CocoSpec:
    """What a CoCo stage has beyond its encoder."""

    entities: str  # the NER model: a hub name with its commit, or a folder
    revision: str | None
    # Kept here, so that scoring need not import transformers to make it.
    entity_tokenizer: str
    entity_tokens: int
    nodes: str = "entities"
    lstm: bool = True

    @classmethod
    def of(cls, entities: str, nodes: str = "entities", lstm: bool = True) -> "CocoSpec":
        model = resolve(entities)
        tokenizer = tokenizer_of(model.folder)
        read_tags(model.folder, entities)
        return cls(entities if model.revision else str(model.folder), model.revision, *tokenizer, nodes, lstm)

    @classmethod
    def read(cls, folder: Path) -> "CocoSpec | None":
        if not (folder / _SPEC_FILE).exists():
            return None
        saved = cls(**json.loads((folder / _SPEC_FILE).read_text("utf-8")))
        return saved if saved.revision else replace(saved, entities=str(folder / saved.entities))

    def write(self, folder: Path) -> None:
        if not self.revision:
            load_tagger(Path(self.entities)).model.save_pretrained(folder / _ENTITY_FOLDER)
        saved = self if self.revision else replace(self, entities=_ENTITY_FOLDER)
        (folder / _SPEC_FILE).write_text(json.dumps(asdict(saved), indent=2) + "\n", "utf-8")

    def fetch(self) -> Path:
        return resolve(self.entities, self.revision).folder

    def without_hub(self) -> "CocoSpec":
        return replace(self, entities=str(self.fetch()), revision=None)

    def finder(self, runtime: Runtime) -> EntityFinder:
        return EntityFinder(self.fetch(), (self.entity_tokenizer, self.entity_tokens), runtime)


class GraphTokenizer:
    """A graph travels as marks on the encoder's tokens, so it is stored, batched and padded as they are."""

    def __init__(self, tokenizer: WindowTokenizer, find: EntityFinder) -> None:
        self._tokenizer, self._find = tokenizer, find

    def __call__(self, windows: Sequence[str]) -> list[NDArray[np.int32]]:
        encodings = self._tokenizer.with_offsets(windows)
        return [
            np.column_stack([np.array(encoding.ids or [0], np.int32), graph.marks(_offsets(encoding))])
            for encoding, graph in zip(encodings, self._graphs(windows, encodings), strict=True)
        ]

    def graphs(self, windows: Sequence[str]) -> list[Graph]:
        return self._graphs(windows, self._tokenizer.with_offsets(windows))

    def _graphs(self, windows: Sequence[str], encodings: list[Encoding]) -> list[Graph]:
        # What lies past the encoder's last token could not become a node.
        read = [window[: _offsets(encoding).max()] for window, encoding in zip(windows, encodings, strict=True)]
        return list(map(Graph.of, read, self._find(read)))


class CocoStage(EncoderStage):
    tokenize: GraphTokenizer

    def _tokenizer(self, folder: Path, spec: EncoderSpec, runtime: Runtime) -> GraphTokenizer:
        coco = CocoSpec.read(folder)
        assert coco is not None
        return GraphTokenizer(WindowTokenizer.read(folder, spec.max_tokens), coco.finder(runtime))


def _offsets(encoding: Encoding) -> NDArray[np.int64]:
    return np.array(encoding.offsets or [(0, 0)])
