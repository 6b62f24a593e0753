"""Arguments that several commands share."""

from typing import Annotated

import typer

Model = Annotated[
    str | None,
    typer.Option("--model", "-m", help="A saved detector: a folder or s3:// URL. Default: the built-in one."),
]
Fpr = Annotated[
    float | None,
    typer.Option(help="The share of people's texts that may be flagged. Default: the detector's, 0.01."),
]
TextField = Annotated[str | None, typer.Option(help="The field or column that holds the text, such as meta.body.")]
IdField = Annotated[str | None, typer.Option(help="The field or column that holds each record's id.")]
Corpus = Annotated[str, typer.Argument(metavar="CORPUS", help="Labelled texts: a file, folder, glob or URL.")]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Hydra overrides of the settings.")
]
