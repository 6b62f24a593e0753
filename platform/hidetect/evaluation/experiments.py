"""The settings of `hidetect experiment`, and the test set that all its studies share."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from heapq import heappush, heappushpop
from itertools import cycle

from hidetect.corpora.config import CorpusConfig
from hidetect.corpora.row import Row
from hidetect.corpora.splits import hash_of
from hidetect.errors import HidetectError
from hidetect.evaluation.findings import Findings
from hidetect.evaluation.metrics import Mask
from hidetect.humanize.humanizer import HumanizeConfig, Humanizer
from hidetect.humanize.registry import METHODS, parts_of, select
from hidetect.models.hardware import Runtime

_BURIED = "buried"
_COVER_CHARACTERS = 3000  # more than 512 tokens


@dataclass
class Run:
    settings: list[str] = field(default_factory=list)  # overrides of `hidetect train`
    masked: bool = False  # it never sees the masked methods
    coarse_from: str | None = None  # another run, whose coarse stage it keeps
    stages_from: str | None = None  # another run, whose two stages it keeps
    model: str | None = None  # a detector to measure as it is, instead


@dataclass
class Test:
    methods: list[str] = field(default_factory=list)
    careless_people: bool = False  # the human texts have an accidental method each
    buried: bool = False  # the AI texts follow a human opening

    def rows(self, found: Findings) -> Mask:
        untouched = found.where("method", None)
        people = ~untouched if self.careless_people else untouched
        machines = found.where("method", *([_BURIED] if self.buried else [None, *self.names()]))
        return (people & ~found.is_ai) | (machines & found.is_ai)

    def names(self) -> list[str]:
        return select(self.methods) if self.methods else []


@dataclass
class Study:
    title: str = ""
    runs: list[str] = field(default_factory=list)
    tests: list[str] = field(default_factory=list)  # with none, the study is of cost


@dataclass
class ExperimentConfig:
    corpus: CorpusConfig = field(default_factory=CorpusConfig)
    train: list[str] = field(default_factory=list)  # overrides for every run
    extra: list[str] = field(default_factory=list)  # the user's own, which come last
    methods: list[str] = field(default_factory=list)  # Task 2's
    masked: list[str] = field(default_factory=list)
    with_models: bool = True  # false leaves out the tests whose methods need a model
    task1_texts: int = 5000
    test_texts: int = 1500  # of each class
    patch: str = ""
    runs: dict[str, Run] = field(default_factory=dict)
    tests: dict[str, Test] = field(default_factory=dict)
    studies: dict[str, Study] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for name, study in self.studies.items():
            if unknown := (set(study.runs) - self.runs.keys()) | (set(study.tests) - self.tests.keys()):
                raise HidetectError(f"The study {name} names '{min(unknown)}', which is no run or test.")
        if self.test_texts < 1:
            raise HidetectError("test_texts must be 1 or more.")

    def feasible(self, test: str) -> bool:
        parts = (part for name in self.tests[test].names() for part in parts_of(name))
        return self.with_models or not any(METHODS[part].models for part in parts)

    def test_methods(self) -> list[str]:
        """Of every test, chosen or not, so that studies can be run one at a time on one test set."""
        return sorted({name for test in filter(self.feasible, self.tests) for name in self.tests[test].names()})

    def overrides(self, name: str) -> list[str]:
        run = self.runs[name]
        kept = self.runs[run.stages_from].settings if run.stages_from else []
        methods = [method for method in select(self.methods) if not (run.masked and method in self.masked)]
        return [*self.train, f"humanize.methods={','.join(methods)}", *kept, *run.settings, *self.extra]


def draw_test_rows(rows: Iterable[Row], count: int) -> list[Row]:
    """`count` untouched texts of each class, with the careless people and the buried AI texts made of them."""
    heaps: dict[str, list[tuple[int, int, Row]]] = {"human": [], "ai": []}
    for place, row in enumerate(row for row in rows if row.method is None):
        heap = heaps[row.label]
        (heappush if len(heap) < count else heappushpop)(heap, (hash_of(row.id), place, row))
    people, machines = ([replace(row, split="test") for *_, row in sorted(heap)] for heap in heaps.values())
    if not (people and machines):
        raise HidetectError("The corpus's test split needs untouched texts of both classes.")
    careless = Humanizer(HumanizeConfig(per_text=1), Runtime()).variants(people)[0]
    covers, buried = cycle(people), []
    for row in machines:
        opening = ""
        while len(opening) < _COVER_CHARACTERS:
            opening += f"{next(covers).text}\n\n"
        buried.append(replace(row, text=opening + row.text, method=_BURIED, level="paragraph"))
    return [*people, *machines, *(replace(row, id=f"{row.id}*") for row in careless + buried)]
