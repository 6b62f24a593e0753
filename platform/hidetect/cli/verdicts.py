"""Results in plain words, for a person at a terminal."""

import re

from rich.console import Console
from rich.padding import Padding
from rich.text import Text

from hidetect.detection.result import Result

_HEADLINES = {
    "human": ("no sign of AI writing", "green"),
    "ai": ("likely written by AI", "bold red"),
    "mixed": ("parts likely written by AI", "bold yellow"),
    "too_short": ("cannot tell: it has under 30 words", "dim"),
    "not_english": ("cannot tell: it is not in English", "dim"),
    "not_prose": ("cannot tell: it is not prose", "dim"),
}
_CONTEXT_CHARACTERS = 80
_PASSAGE_END_CHARACTERS = 240
# A text must not be able to move the cursor or turn the line around.
_UNPRINTABLE = re.compile(r"[\s\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]+")


def show_result(result: Result, text: str) -> None:
    console = Console(highlight=False)
    headline, style = _HEADLINES[result.reason or result.verdict]
    share = f"{result.ai_fraction:.0%} of the text, " if result.verdict == "mixed" else ""
    figures = "" if result.reason else f" ({share}score {result.score:.3f})"
    console.print(Text.assemble((_plain(result.id), "bold"), ": ", (headline, style), figures), soft_wrap=True)
    for span in result.spans:
        passage = text[span.start : span.end]
        if len(passage) > 3 * _PASSAGE_END_CHARACTERS:
            opening, ending = passage[:_PASSAGE_END_CHARACTERS], passage[-_PASSAGE_END_CHARACTERS:]
            passage = f"{opening.rsplit(' ', 1)[0]} […] {ending.split(' ', 1)[-1]}"
        # Without colour, the words around a passage could not be told from it.
        context = _CONTEXT_CHARACTERS if console.color_system and not console.no_color else 0
        line = Text.assemble(
            (f"characters {span.start:,} to {span.end:,}: ", "cyan"),
            (_plain(text[max(0, span.start - context) : span.start]), "dim"),
            (_plain(passage), "black on yellow"),
            (_plain(text[span.end : span.end + context]), "dim"),
        )
        console.print(Padding(line, (0, 0, 0, 2), expand=False))


def show_caution(budget: float | None) -> None:
    rate = f" The threshold is set to flag up to {100 * budget:.3g}% of people's texts." if budget else ""
    Console(highlight=False).print(Text(f"\nA flag is evidence, not proof.{rate}", "dim"))


def _plain(text: str) -> str:
    return _UNPRINTABLE.sub(" ", text)
