"""The bodies of requests and answers."""

from typing import Annotated, Any, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from hidetect.detection.result import Result
from hidetect.web.limits import Limits

Fpr = Annotated[
    float | None,
    Field(ge=1e-9, description="The share of people's texts that may be flagged. Default: the detector's."),
]

_EXAMPLE = (
    "Urban gardens offer a wide range of benefits to the communities that tend them. They provide fresh "
    "produce, foster social connection and reduce the heat of paved streets. Moreover, they serve as "
    "valuable classrooms in which children can learn where their food comes from."
)
EXAMPLES: dict[str, Any] = {
    "One text": {"value": {"text": _EXAMPLE}},
    "Several texts": {"value": {"texts": [_EXAMPLE, "Too short to judge."], "ids": ["essay", "note"]}},
}


class DetectRequest(BaseModel):
    """Either `text` or `texts`."""

    model_config = ConfigDict(extra="forbid", strict=True)

    text: str | None = None
    texts: Annotated[list[str], Field(fail_fast=True)] | None = None
    ids: Annotated[list[str | int], Field(fail_fast=True)] | None = Field(
        None, description="One for each text, returned as strings. Default: its position, from 0."
    )
    fpr: Fpr = None

    @model_validator(mode="after")
    def _check_shape(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError("give either `text` or `texts`")
        if self.ids is not None and len(self.ids) != len(self.all_texts):
            raise ValueError(f"`ids` has {len(self.ids)} entries for {len(self.all_texts)} texts")
        return self

    @property
    def all_texts(self) -> list[str]:
        return [self.text] if self.text is not None else self.texts or []

    @property
    def all_ids(self) -> list[str]:
        return [str(id_) for id_ in self.ids or range(len(self.all_texts))]


class Detection(BaseModel):
    model: str
    fpr: float = Field(description="The false-positive budget behind the verdicts.")
    results: list[Result] = Field(description="In the order of the input. Spans count Unicode code points.")


class FileDetection(Detection):
    text: str = Field(description="The text read from the file, which the spans refer to.")


class FlagRates(BaseModel):
    """The shares of held-out texts that were flagged at this budget."""

    human: float
    ai: float


class ModelDescription(BaseModel):
    model: str
    fingerprint: str
    fpr: float
    calibration_texts: int = Field(description="The human texts behind the budget. With none, it is no promise.")
    flag_rates: FlagRates | None
    limits: Limits
    detector: dict[str, Any] = Field(description="Its stages, calibration and held-out figures.")


class Problem(BaseModel):
    detail: str = Field(description="One line that names the cause.")
