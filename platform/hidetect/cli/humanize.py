"""`hidetect humanize`."""

import json
import textwrap
from collections import Counter
from inspect import cleandoc
from typing import Annotated

import typer

from hidetect.cli.options import Corpus, Overrides
from hidetect.corpora.levels import LEVELS
from hidetect.errors import require_extra
from hidetect.humanize.registry import METHODS, level_of


def humanize(
    corpus: Corpus,
    out: Annotated[str, typer.Argument(metavar="OUT", help="A folder or URL. Run again to resume.")],
    overrides: Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the counts as JSON.")] = False,
) -> None:
    """Write a corpus with disguised variants of its texts, as Parquet.

    \b
    methods=rules               those that need no model; or paper, all, or names: a,b
    methods=reorder+synonyms    a hybrid: methods in a row
    per_text=2                  sample so many methods for each text, instead of all
    rates.misspellings=0.1,0.4  a method's rate, or a range to draw it from
    human_text=false            leave human text alone
    model_set=standard          or paper, or small
    models.paraphrase=NAME      another model for a role
    seed=0  workers=8  corpus.columns.text=body  corpus.labels.1=ai

    \b
    Methods (* needs a model):
    """
    require_extra("cluster", "ray", "codespell_lib", "confusable_homoglyphs", "textblob")
    from hidetect.cli.overrides import load_settings
    from hidetect.cluster.humanize import HumanizeSettings, humanize_corpus

    settings = load_settings("humanize", HumanizeSettings, overrides)
    counts = humanize_corpus(corpus, out, settings)
    print(json.dumps(counts, sort_keys=True) if as_json else _summary(counts, settings.names(), out))


def _summary(counts: Counter[str], names: list[str], out: str) -> str:
    from hidetect.columns import aligned

    rows = [
        (name, level_of(name), f"{counts[f'made/{name}']:,}", f"{counts[f'unchanged/{name}']:,}")
        for name in sorted(names, key=lambda name: LEVELS.index(level_of(name)))
    ]
    lines = aligned(("method", "level", "rows", "unchanged"), rows, left=2)
    variants = sum(counts[f"made/{name}"] for name in names)
    lines.append(f"\nWrote {counts['originals']:,} original rows and {variants:,} variants to {out}")
    if counts["skipped"]:
        lines.append(f"{counts['skipped']:,} of the originals were humanized already, and got no variants.")
    return "\n".join(lines)


def _listing(level: str) -> str:
    names = (name + "*" * bool(method.models) for name, method in METHODS.items() if method.level == level)
    return textwrap.fill(", ".join(names), 80, initial_indent=f"{level:11}", subsequent_indent=" " * 11)


humanize.__doc__ = "\n".join([cleandoc(humanize.__doc__ or ""), *map(_listing, LEVELS)])
