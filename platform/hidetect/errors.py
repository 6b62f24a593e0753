"""The error that users are meant to read."""

from importlib.util import find_spec


class HidetectError(Exception):
    """A fault in the input or the set-up. The message is one line that names the cause and the fix."""


def first_line(error: BaseException) -> str:
    """Of another library's error, to quote in ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0][:300]


def require_extra(extra: str, *modules: str) -> None:
    """Refuse to go on without the packages of an optional extra."""
    missing = [module for module in modules if find_spec(module) is None]
    if missing:
        raise HidetectError(f"This needs {', '.join(missing)}. Install the '{extra}' extra: pip install \".[{extra}]\"")
