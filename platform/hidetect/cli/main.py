"""The `hidetect` command."""

import os
import sys
from importlib import import_module
from importlib.metadata import version
from typing import Annotated

import typer

from hidetect.errors import HidetectError

# Each name is a module of this package that holds a function of the same name.
COMMANDS = ("detect", "scan", "serve", "humanize", "train", "evaluate", "calibrate", "audit", "download", "experiment")

# Set before the libraries load, so that no chatter stands between the user and the results.
_LIBRARY_SETTINGS = {"HF_HUB_VERBOSITY": "error", "TRANSFORMERS_VERBOSITY": "error"}


def _show_version(asked: bool) -> None:
    if asked:
        print(f"hidetect {version('hidetect')}")
        raise typer.Exit


def _root(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version.")
    ] = False,
) -> None:
    """Find AI-written text, also when it was disguised."""


def build_app(commands: tuple[str, ...] = COMMANDS) -> typer.Typer:
    app = typer.Typer(
        callback=_root,
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for name in commands:
        app.command(name)(getattr(import_module(f"hidetect.cli.{name}"), name))
    return app


def main(arguments: list[str] | None = None) -> None:
    for name, value in _LIBRARY_SETTINGS.items():
        os.environ.setdefault(name, value)
    arguments = sys.argv[1:] if arguments is None else arguments
    # A named command loads alone, which keeps its start short.
    named = tuple(name for name in arguments[:1] if name in COMMANDS)
    try:
        build_app(named or COMMANDS)(arguments, prog_name="hidetect")
    except (HidetectError, OSError) as error:
        print(f"hidetect: {error}", file=sys.stderr)
        sys.exit(1)
