"""`hidetect download`."""

from typing import Annotated

import typer

from hidetect.cli.options import Model


def download(
    out: Annotated[
        str | None,
        typer.Argument(metavar="[OUT]", help="Also write a copy here that needs no hub: a folder or URL."),
    ] = None,
    model: Model = None,
) -> None:
    """Fetch and prepare all that a detector needs, so that it then runs offline."""
    from hidetect.detection.saved import STAGES, SavedDetector, require_empty
    from hidetect.models.hardware import Runtime
    from hidetect.progress import progress
    from hidetect.storage.files import locate

    saved = SavedDetector.open(model)
    if out is not None:
        require_empty(locate(out))
    with progress(f"Preparing {saved.name}", None):
        saved.fetch()
        if out is not None:
            saved.copy_to(locate(out), self_contained=True)
        else:
            for name in STAGES:
                saved.load_stage(name, Runtime())
    print(f"Ready. Use it anywhere with --model {out}" if out else f"Ready: {saved.name} now runs offline.")
