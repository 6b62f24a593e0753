"""An output folder belongs to one job, whose settings it records, so that a second run resumes or is refused."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from botocore.exceptions import BotoCoreError, ClientError
from upath import UPath

from hidetect.errors import HidetectError, first_line
from hidetect.storage.files import is_local, read_json, remove_tree, write_json

PROGRESS = "_progress"
_SETTINGS = f"{PROGRESS}/settings.json"


def claim_output(out: UPath, settings: dict[str, Any], unrecorded: dict[str, Any] | None = None) -> None:
    """Make `out` this job's folder. Refuse one that holds other settings' work, or someone else's files.

    A run that began before a setting existed counts as having its value in `unrecorded`.
    """
    with store_errors(out, OSError):
        _claim(out, _plain(settings), _plain(unrecorded or {}))


def was_claimed_with(out: UPath, settings: dict[str, Any]) -> bool:
    """Whether `out` holds a run that agrees with these settings, as far as it recorded them."""
    with store_errors(out, OSError):
        before = dict(_flatten(read_json(out / _SETTINGS))) if (out / _SETTINGS).exists() else {}
    return bool(before) and all(before.get(name, value) == value for name, value in _flatten(_plain(settings)))


def check_shared(out: UPath) -> None:
    """On a node that sees another disk under this path, a worker's output would be lost without a word."""
    if is_local(out) and not (out / _SETTINGS).exists():
        raise HidetectError(f"A node of the cluster cannot see {out}. Use S3, or a folder that every node mounts.")


def _plain(settings: dict[str, Any]) -> dict[str, Any]:
    return json.loads(json.dumps(settings, default=str))


@contextmanager
def store_errors(out: UPath, *others: type[Exception]) -> Iterator[None]:
    """One line for a store that is down or refuses us, whether the driver or a worker met it."""
    try:
        yield
    except (BotoCoreError, ClientError, *others) as error:
        raise HidetectError(
            f"Cannot write to {out}: {first_line(getattr(error, 'cause', error))}. "
            "Check its address and your access, then run the same command again."
        ) from None


def _claim(out: UPath, settings: dict[str, Any], unrecorded: dict[str, Any]) -> None:
    out.fs.invalidate_cache()
    if (out / _SETTINGS).exists():
        before, now = dict(_flatten(unrecorded)) | dict(_flatten(read_json(out / _SETTINGS))), dict(_flatten(settings))
        changes = [
            f"{name} was {before.get(name)!r}, now {now.get(name)!r}"
            for name in sorted(before.keys() | now.keys())
            if before.get(name) != now.get(name)
        ]
        if not changes:
            return
        if _holds_work(out):
            raise HidetectError(
                f"{out} holds a run with other settings ({'; '.join(changes)}). "
                "Use the same settings to resume it, or choose another output folder."
            )
    elif out.is_file() or _holds_work(out):
        raise HidetectError(f"{out} holds files that this job did not write. Choose a new or empty folder.")
    write_json(out / _SETTINGS, settings)


@contextmanager
def claimed(out: UPath, settings: dict[str, Any], unrecorded: dict[str, Any] | None = None) -> Iterator[None]:
    """Claim `out`, and leave no trace there of a job that fails before it commits anything."""
    claim_output(out, settings, unrecorded)
    try:
        with store_errors(out):
            yield
    except BaseException:
        with suppress(Exception):  # the store itself may be what failed
            if not _holds_work(out):
                remove_tree(out / PROGRESS)
                if is_local(out):
                    out.fs.rmdir(out.path)
        raise


def _holds_work(out: UPath) -> bool:
    # Walked, not listed whole: a mistyped OUT may be someone's home folder or a full bucket.
    plans = (out / PROGRESS).path
    return any(
        name and not name.endswith(".tmp") and folder.rstrip("/") != plans
        for folder, _, files in out.fs.walk(out.path)
        for name in files
    )


def _flatten(settings: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in settings.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
