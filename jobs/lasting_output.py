"""The one check that a job needs beyond its command's own."""

import sys
from pathlib import Path

from typer.main import get_command

from hidetect.cli.main import build_app


def with_lasting_output(command: str, arguments: list[str]) -> list[str]:
    """The command line, unless its OUT would land in the job's working directory, which Ray deletes."""
    parser = get_command(build_app((command,))).commands[command]  # type: ignore[attr-defined]
    # Resilient parsing leaves every other mistake to the command's own messages.
    out = parser.make_context(command, list(arguments), resilient_parsing=True).params.get("out")
    if out and "://" not in str(out) and not Path(out).expanduser().is_absolute():
        sys.exit(
            f"hidetect: OUT {str(out)!r} is relative, so it would land in the job's own folder and be lost. "
            "Give an s3:// URL, or an absolute path that every node mounts."
        )
    return [command, *arguments]
