"""What a detector says of one text. Every interface gives these fields."""

from dataclasses import asdict, dataclass
from typing import Any, Literal

Verdict = Literal["human", "ai", "mixed", "unknown"]
Reason = Literal["too_short", "not_english", "not_prose"]
StageName = Literal["coarse", "subdivision"]


@dataclass(frozen=True, slots=True)
class Span:
    """A passage judged AI: `text[start:end]` of the text as it was given."""

    start: int
    end: int
    score: float


@dataclass(frozen=True, slots=True)
class Result:
    id: str
    verdict: Verdict
    reason: Reason | None  # why the verdict is `unknown`
    score: float  # 0 to 1, higher is AI
    stage: StageName
    ai_fraction: float  # the share of the text inside `spans`
    spans: list[Span]

    @property
    def flagged(self) -> bool:
        return self.verdict in ("ai", "mixed")

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)
