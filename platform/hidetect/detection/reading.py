"""How a text becomes the windows that the stages score."""

from dataclasses import dataclass
from itertools import pairwise

from hidetect.detection.result import Reason
from hidetect.errors import HidetectError
from hidetect.text.language import obstacle
from hidetect.text.normalize import canonical, source_offsets
from hidetect.text.windows import window_bounds

FEWEST_WORDS = 30
# With less English prose than this, a verdict would not be about the text as a whole.
_LEAST_JUDGED_SHARE = 1 / 3
# More than any encoder reads of a text that is not cut into windows.
_OPENING_CHARACTERS = 8_000


@dataclass(frozen=True, slots=True)
class Document:
    text: str  # as given
    bounds: list[int]  # of its windows, in the cleaned text
    judged: list[int]  # the windows that its score rests on
    words: int
    reason: Reason | None


@dataclass
class Reading:
    canonical: bool = True
    window_characters: int | None = 1000  # None reads only a text's opening, as the paper does

    def __post_init__(self) -> None:
        if self.window_characters is not None and self.window_characters < 200:
            raise HidetectError("reading.window_characters must be at least 200, or null.")

    def clean(self, text: str) -> str:
        # A lone surrogate is legal in a Python string, and crashes tokenizers.
        return canonical(text) if self.canonical else text.encode(errors="replace").decode()

    def read(self, text: str) -> tuple[Document, list[str]]:
        cleaned = self.clean(text)
        if self.window_characters:
            bounds = window_bounds(cleaned, self.window_characters)
            windows = [cleaned[start:end].rstrip(" ") for start, end in pairwise(bounds)]
        else:
            bounds, windows = [0, len(cleaned)], [cleaned[:_OPENING_CHARACTERS]]
        obstacles = [obstacle(window) for window in windows]
        judged = [index for index, found in enumerate(obstacles) if found is None]
        words = sum(len(windows[index].split()) for index in judged)
        reason: Reason | None = None
        if len(judged) < _LEAST_JUDGED_SHARE * len(windows):
            reason = "not_english" if obstacles.count("not_english") > obstacles.count("not_prose") else "not_prose"
            # A few words say too little of their language. Scripts without spaces are long in characters.
            if len(cleaned.split()) < FEWEST_WORDS and len(cleaned) < 200 and cleaned.isascii():
                reason = "too_short"
        elif words < FEWEST_WORDS:
            reason = "too_short"
        return Document(text, bounds, judged or list(range(len(windows))), words, reason), windows

    def source_bounds(self, document: Document) -> list[int]:
        """The windows' bounds in the text as given."""
        inner = document.bounds[1:-1]
        if inner and self.canonical:
            inner = source_offsets(document.text, inner)
        return [0, *inner, len(document.text)]
