"""The audit as plain text."""

import textwrap
from collections.abc import Iterator, Sequence
from typing import Any

from hidetect.columns import aligned
from hidetect.corpora.cues import CUES
from hidetect.corpora.measures import OPENING_WORDS

Report = dict[str, Any]

_WIDTH = 100
_SOURCES_PER_CUE = 4
_NAMES_PER_LIST = 24


def render(report: Report) -> str:
    sections = {
        "Corpus": _classes,
        "Duplicates and leaks": _duplicates,
        "Formatting": _formatting,
        "Length": _length,
        "Sources and registers": _balance,
        "Tokens": _tokens,
    }
    if not all(side["rows"] for side in report["classes"].values()):
        sections = dict(list(sections.items())[:2])
    return "\n\n".join(
        f"{title}\n" + textwrap.indent("\n".join(lines(report)) or "Nothing found.", "  ")
        for title, lines in sections.items()
    )


def _say(text: str) -> str:
    return textwrap.fill(text, _WIDTH - 2, break_on_hyphens=False).replace("\0", " ")


def _name(name: str | None) -> str:
    """The corpus's own words, made harmless to a terminal."""
    return "(all)" if name is None else repr(name[:40])[1:-1] or "(none)"


def _table(header: Sequence[str], rows: Sequence[Sequence[str]], left: int = 1) -> list[str]:
    return aligned(header, rows, left) if rows else []


def _classes(report: Report) -> Iterator[str]:
    sides = report["classes"].items()
    rows = [(label, *(f"{value:,}" for value in side.values())) for label, side in sides]
    yield from _table(("", "rows", "groups", "median words"), rows)
    for label in (label for label, side in sides if not side["rows"]):
        yield f"There is no {label} text, so the classes cannot be compared and no detector can be trained."


def _duplicates(report: Report) -> Iterator[str]:
    duplicates, leaks = report["duplicates"], report["leaks"]
    yield f"Rows that copy another row: {duplicates['copies']:,}"
    yield f"Texts labelled both human and ai: {duplicates['both_labels']:,}"
    if leaks is None:
        yield "The corpus states no splits, so none can leak."
    else:
        yield _say(
            f"In more than one of the corpus's splits: {leaks['groups']:,} groups, {leaks['texts']:,} texts, "
            f"{leaks['openings']:,} openings of {OPENING_WORDS} words"
        )
    if report["repeats"]:
        yield "\nTexts repeated at several lengths or with other endings. Count groups, not rows."
        rows = [
            (_name(found["source"]), found["label"], f"{found['texts']:,}", f"{found['openings']:,}")
            for found in report["repeats"][:_NAMES_PER_LIST]
        ]
        yield from _table(("source", "class", "texts", "distinct openings"), rows, left=2)


def _formatting(report: Report) -> Iterator[str]:
    rows = []
    for cue in CUES:
        found = [finding for finding in report["formatting"] if finding["cue"] == cue.name]
        found.sort(key=lambda finding: -abs(finding["human"] - finding["ai"]))
        paired = [finding for finding in found if finding["source"] and finding["holds"] == "both"]
        single = [finding for finding in found if finding["holds"] != "both"]
        shown = [finding for finding in found if finding["source"] is None]
        shown += paired[:_SOURCES_PER_CUE] + single[:_SOURCES_PER_CUE]
        for index, finding in enumerate(shown):
            shares = (
                f"{finding[label]:.0%}" if finding["holds"] in ("both", label) else f"({finding[label]:.0%})"
                for label in ("human", "ai")
            )
            name = "" if index else cue.name + ("" if cue.normalised else " !")
            rows.append((name, _name(finding["source"]), *shares))
        if len(found) > len(shown):
            rows.append(("", f"and {len(found) - len(shown)} more", "", ""))
    yield from _table(("share of texts with", "source", "human", "ai"), rows, left=2)
    if any("(" in "".join(row[2:]) for row in rows):
        yield "In brackets: the whole corpus's share, where a source lacks that class."
    if rows:
        yield "By default hidetect removes these marks before it trains or scores, except those with a !."


def _length(report: Report) -> Iterator[str]:
    found = sorted(report["length"], key=lambda finding: -finding["auroc"])[:_NAMES_PER_LIST]
    rows = [(_name(row["source"]), f"{row['human']:,}", f"{row['ai']:,}", f"{row['auroc']:.2f}") for row in found]
    yield from _table(("median words in", "human", "ai", "AUROC of length alone"), rows)


def _balance(report: Report) -> Iterator[str]:
    for kind in ("sources", "registers"):
        if not (found := report[kind]) or not found["lopsided"]:
            continue
        yield _say(
            f"{found['one_class']:,} of {found['count']:,} {kind} hold one class. Guessing from the "
            f"{kind[:-1]} alone is right {found['accuracy']:.0%} of the time (chance is 50%)."
        )
        lists: dict[str, list[str]] = {"only human": [], "only ai": [], "lopsided (human:ai)": []}
        for entry in found["lopsided"]:
            human, ai = entry["human"], entry["ai"]
            title = "lopsided (human:ai)" if human and ai else "only human" if human else "only ai"
            counts = ":".join(f"{count:,}" for count in (human, ai) if count)
            lists[title].append(f"{_name(entry['name'])}\0{counts}")  # \0 keeps the two on one line
        for title, names in lists.items():
            more = f" and {len(names) - _NAMES_PER_LIST:,} more" if len(names) > _NAMES_PER_LIST else ""
            if names:
                yield textwrap.indent(_say(f"{title}: {', '.join(names[:_NAMES_PER_LIST])}{more}"), "  ")


def _tokens(report: Report) -> Iterator[str]:
    shares = ("coverage", "productivity", "human", "ai")
    rows = [
        (_name(found["token"]), found["label"], *(f"{found[share]:.0%}" for share in shares))
        for found in report["tokens"]
    ]
    yield from _table(("token", "points to", "coverage", "productivity", "in human", "in ai"), rows, left=2)
