"""Texts' coherence graphs as a page: a row for each sentence, and its entities in reading order."""

from dataclasses import dataclass
from itertools import accumulate, groupby, pairwise
from typing import Any, cast

from upath import UPath

from hidetect.detection.detector import Detector
from hidetect.detection.result import Result
from hidetect.detection.saved import STAGES
from hidetect.evaluation.pages import render_page
from hidetect.models.coco import CocoSpec, CocoStage, GraphTokenizer
from hidetect.models.entities import DEFAULT_ENTITY_MODEL
from hidetect.models.hardware import Runtime
from hidetect.models.tokens import WindowTokenizer
from hidetect.text.coherence import Graph

MOST_PASSAGES = 200
_LONGEST_LABEL = 28
# In pixels.
_ROW, _GAP, _MARGIN, _CHARACTER, _PADDING = 52, 26, 34, 7.9, 16
_GOLDEN_ANGLE = 137.5


@dataclass(frozen=True)
class _Box:
    label: str
    left: float
    width: float
    y: float
    hue: float | None  # None for an entity that only one sentence names

    @property
    def x(self) -> float:
        return self.left + self.width / 2


class GraphPage:
    """It draws each window as the detector's CoCo stage reads it, or else with the default entity model."""

    def __init__(self, detector: Detector) -> None:
        own = [detector.stage(name) for name in STAGES if detector.saved.stage_kind(name) == "coco"]
        self._reading, self._is_used = detector.saved.cascade.reading, bool(own)
        self._reader = cast(CocoStage, own[0]).tokenize if own else _default_reader()
        self._texts: list[dict[str, Any]] = []
        self._room, self._left_out = MOST_PASSAGES, 0

    def add(self, result: Result, text: str) -> None:
        windows = self._reading.read(text)[1]
        drawn = windows[: self._room]
        self._room, self._left_out = self._room - len(drawn), self._left_out + len(windows) - len(drawn)
        if drawn:
            self._texts.append({"result": result, "graphs": list(map(_lay_out, self._reader.graphs(drawn)))})

    def render(self) -> str:
        return render_page("graph.html", texts=self._texts, is_used=self._is_used, left_out=self._left_out)


def _default_reader() -> GraphTokenizer:
    coco = CocoSpec.of(DEFAULT_ENTITY_MODEL)
    return GraphTokenizer(WindowTokenizer(coco.entity_tokenizer, coco.entity_tokens), coco.finder(Runtime()))


def is_graph_page(file: UPath) -> bool:
    return file.is_file() and b"<title>Coherence graphs</title>" in file.fs.cat_file(file.path, 0, 1000)


def _lay_out(graph: Graph) -> dict[str, Any]:
    edges = graph.edges()
    recurring = {graph.nodes[first].entity for first, _ in edges["inter"]}
    boxes = []
    for sentence, group in groupby(graph.nodes, key=lambda node: node.sentence):
        nodes = list(group)
        labels = [_shortened(graph.text[slice(*node.mentions[0])]) for node in nodes]
        widths = [_PADDING + _CHARACTER * len(label) for label in labels]
        lefts = accumulate((width + _GAP for width in widths), initial=float(_MARGIN))
        for node, label, left, width in zip(nodes, labels, lefts, widths, strict=False):
            hue = node.entity * _GOLDEN_ANGLE % 360 if node.entity in recurring else None
            boxes.append(_Box(label, left, width, (sentence - 0.5) * _ROW, hue))
    return {
        "sentences": [graph.text[start:end] for start, end in pairwise([0, *graph.sentence_ends])],
        "boxes": boxes,
        "row": _ROW,
        "width": max((box.left + box.width + _GAP for box in boxes), default=0),
        **{name: [(boxes[first], boxes[second]) for first, second in pairs] for name, pairs in edges.items()},
    }


def _shortened(label: str) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[: _LONGEST_LABEL - 1]}…"
