"""`hidetect audit`."""

import json
from typing import Annotated

import typer

from hidetect.cli.options import Corpus, Overrides


def audit(
    corpus: Corpus,
    overrides: Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every finding, as JSON.")] = False,
) -> None:
    """Show what a model would learn from a corpus instead of authorship.

    \b
    corpus.columns.text=body    name a column
    corpus.labels.1=ai          say what a label means: human, ai or skip
    corpus.limit=20000          read a sample of about so many rows
    gap=0.1                     the least gap between the classes to report
    tokens=10                   how many tokens to list for each class
    """
    from hidetect.cli.overrides import load_settings
    from hidetect.corpora.audit import AuditConfig, audit_corpus
    from hidetect.corpora.audit_report import render
    from hidetect.corpora.read import plan_corpus

    config = load_settings("audit", AuditConfig, overrides)
    report = audit_corpus(plan_corpus(corpus, config.corpus), config)
    print(json.dumps(report, indent=2) if as_json else render(report))
