"""Canonical text: the one form that is trained on and scored.

It drops what says nothing about the author and is free to change: the encoding of letters, line breaks,
Markdown, and spacing around punctuation. No rule looks at where lines break, so rewrapping changes nothing.
"""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

from hidetect.text.characters import plain_latin, plain_symbol


class _Rule(NamedTuple):
    pattern: re.Pattern[str]
    replacement: str | Callable[[re.Match[str]], str]
    # A text that holds none of these cannot match, and a substring search is far cheaper than the pattern.
    triggers: Sequence[str]


def _rule(pattern: str, replacement: str | Callable[[re.Match[str]], str], triggers: Sequence[str]) -> _Rule:
    return _Rule(re.compile(pattern), replacement, triggers)


_NOT_ASCII = re.compile(r"[^\x00-\x7f]")
_FOLD_LATIN = _Rule(_NOT_ASCII, lambda match: plain_latin(match[0]), [""])
_FOLD_SYMBOLS = _Rule(_NOT_ASCII, lambda match: plain_symbol(match[0]), [""])
_ENTITIES = {"amp": "&", "lt": "<", "gt": ">", "quot": '"', "#39": "'", "nbsp": " "}

_RULES = (
    _rule(r"[\x00-\x1f\x7f]", lambda match: " " if match[0].isspace() else "", [""]),
    _rule(r"\\[nrt]", " ", "\\"),
    _rule(r"(?<!\\)\\++(?=['\"*_#.\[\]()-])", "", "\\"),
    _rule(r"&(amp|lt|gt|quot|#39|nbsp);", lambda match: _ENTITIES[match[1]], "&"),
    _rule(r"</?(?:br|p)\ */?>", " ", "<"),
    _rule(r"!?\[([^\[\]]{0,300})\]\([^() ]{0,500}\)", r"\1", ["]("]),
    _rule(r"''|(?<!`)``(?!`)", '"', ["''", "``"]),
    _rule(r"[*`]+|~~", "", "*`~"),
    _rule(r"(?<!\w)_++|(?<!_)_++(?!\w)", "", "_"),
    _rule(r"--+|\|", " ", ["--", "|"]),
    # Marks that stand alone: headings, bullets, quotations, rules and dashes.
    _rule(r"[-#>+=](?<![^ ].)(?:(?<=[->+#])[-#>]*+|(?<==)==++)(?![^ ])", "", "-#>+="),
    _rule(r"  +", " ", ["  "]),
    _rule(r"- (?<=\w- )", "-", ["- "]),  # a line that was wrapped at a hyphen
    _rule(r"^ ?\d\d?[.)] ", "", [""]),
    _rule(r" (?<=[.:!?] )\d\d?[.)](?= )", "", "123456789"),
    _rule(r'(?<![^ (])" ([^"]{1,300}) "', r'"\1"', [' " ']),
    # Once line breaks are lost, nothing tells on which side of a quotation mark between sentences the space was.
    _rule(r'[.!?](?: ?")++ ?', lambda match: match[0].replace(" ", "") + " ", '"'),
    # Some corpora were tokenised on one side only: "does n't ( really ) work ."
    _rule(r" (?=[,;:!?%)\]]|\.(?!\w)|n't\b|'(?:s|re|ve|ll|d|m)\b)", "", [""]),
    _rule(r"([(\[$]) ", r"\1", ["( ", "[ ", "$ "]),
    # Others lost their line breaks, which glues sentences together.
    _rule(r"[.!?:](?<=[a-z]{2}.)(?=[A-Z])", r"\g<0> ", [""]),
)

# Text in another script keeps its letters once this share of it has no Latin twin.
_FOREIGN_SHARE = 0.2


def canonical(text: str) -> str:
    """One line of plain text with single spaces."""
    for rule in _rules_for(text):
        if any(trigger in text for trigger in rule.triggers):
            text = rule.pattern.sub(rule.replacement, text)
    return text.strip(" ")


def source_offsets(text: str, offsets: Sequence[int]) -> list[int]:
    """Where offsets into `canonical(text)` lie in `text`. Dropped marks go with what follows them."""
    passes = []
    for rule in _rules_for(text):
        if any(trigger in text for trigger in rule.triggers):
            passes.append(list(_edits(rule, text)))
            text = rule.pattern.sub(rule.replacement, text)
    stripped = len(text) - len(text.lstrip(" "))
    positions = [offset + stripped for offset in offsets]
    for edits in reversed(passes):
        positions = [_before(edits, position) for position in positions]
    return positions


def _rules_for(text: str) -> Sequence[_Rule]:
    if text.isascii():
        return _RULES
    foreign = sum(not plain_latin(character).isascii() for character in _NOT_ASCII.findall(text))
    return (_FOLD_SYMBOLS if foreign > _FOREIGN_SHARE * len(text) else _FOLD_LATIN, *_RULES)


class _Edit(NamedTuple):
    new_start: int
    new_end: int
    old_start: int
    old_end: int


def _edits(rule: _Rule, text: str) -> Iterator[_Edit]:
    growth = 0
    for match in rule.pattern.finditer(text):
        new = rule.replacement(match) if callable(rule.replacement) else match.expand(rule.replacement)
        start, end = match.span()
        yield _Edit(start + growth, start + growth + len(new), start, end)
        growth += len(new) - (end - start)


def _before(edits: list[_Edit], position: int) -> int:
    earlier = bisect_left(edits, position, key=lambda edit: edit.new_start)
    if earlier == 0:
        return position
    edit = edits[earlier - 1]
    if position >= edit.new_end:
        return edit.old_end + position - edit.new_end
    return min(edit.old_start + position - edit.new_start, edit.old_end)
