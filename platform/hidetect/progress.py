"""Status lines and progress bars, on standard error so that results can be piped."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

console = Console(stderr=True, highlight=False, markup=False, emoji=False, soft_wrap=True)

_SECONDS_BETWEEN_LOG_LINES = 30

Update = Callable[[float, str], None]


@contextmanager
def progress(title: str, total: float | None, *, transient: bool = False) -> Iterator[Update]:
    """Yield `update(done, note)`. A terminal gets a bar, and a log file a line now and then.

    A transient step that is soon over leaves no trace, so that an error it finds stands alone.
    """
    if not console.is_terminal:
        yield _log_lines(title, total, announce=not transient)
        return
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeRemainingColumn(elapsed_when_finished=True),
        TextColumn("{task.fields[note]}", markup=False),
    )
    with Progress(*columns, console=console, speed_estimate_period=120, transient=transient) as bar:
        task = bar.add_task(title, total=total, note="")
        yield lambda done, note: bar.update(task, completed=done, note=note)
        bar.update(task, total=1, completed=1)


def _log_lines(title: str, total: float | None, announce: bool) -> Update:
    if announce:
        console.print(title)
    last = time.monotonic()

    def update(done: float, note: str) -> None:
        nonlocal last
        if time.monotonic() - last >= _SECONDS_BETWEEN_LOG_LINES:
            last = time.monotonic()
            share = f"{done / total:.0%}" if total else ""
            console.print(f"{title}: {share} {note}".rstrip())

    return update
