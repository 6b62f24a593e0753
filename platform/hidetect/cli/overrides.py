"""Hydra overrides in, a checked dataclass out."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import asdict, is_dataclass
from difflib import get_close_matches
from typing import Any, TypeVar, cast

from hydra import compose, initialize_config_module
from hydra.errors import HydraException, MissingConfigException
from omegaconf import OmegaConf
from omegaconf.errors import ConfigKeyError, OmegaConfBaseException

from hidetect.errors import HidetectError, first_line

Settings = TypeVar("Settings")


def load_settings(name: str, schema: type[Settings], overrides: Sequence[str] | None) -> Settings:
    """The schema's defaults, then `configs/<name>.yaml` with its groups, then the overrides."""
    overrides = list(overrides or ())
    for override in overrides:
        if "=" not in override:
            raise HidetectError(f"'{override}' is not an override. Write KEY=VALUE, such as seed=1.")
    try:
        with initialize_config_module("hidetect.configs", version_base="1.3"):
            groups = compose(name, return_hydra_config=True).hydra.runtime.choices
            composed = compose(name, [_as_hydra(override, groups) for override in overrides])
        merged = OmegaConf.merge(OmegaConf.structured(schema), composed)
        return cast(Settings, OmegaConf.to_object(merged))
    except MissingConfigException as error:
        group, _, choice = str(error.missing_cfg_file).rpartition("/")
        raise HidetectError(f"Unknown {group} '{choice}'. Choose from: {', '.join(error.options or ())}.") from None
    except ConfigKeyError as error:
        known = list(_keys(schema()))
        close = get_close_matches(str(error.full_key), known, n=3)
        hint = f"Did you mean {' or '.join(close)}?" if close else "--help shows the main ones."
        raise HidetectError(f"Unknown setting '{error.full_key}'. {hint}") from None
    except OmegaConfBaseException as error:
        raise HidetectError(f"Bad value for '{error.full_key}': {first_line(error)}") from None
    except HydraException as error:
        where = getattr(error, "override", " ".join(overrides))
        raise HidetectError(f"Cannot read the override '{where}': {first_line(error)}") from None


def _as_hydra(override: str, groups: Any) -> str:
    key, _, value = override.partition("=")
    if key in groups or key.startswith(("+", "~")):
        return override
    # Hydra reads a,b as a sweep and trips on spaces: here they are a list and plain text.
    if not value.startswith(("[", "{", "'", '"')):
        parts = [part if re.fullmatch(r"[\w.+-]*", part, re.ASCII) else _quote(part) for part in value.split(",")]
        value = parts[0] if len(parts) == 1 else f"[{','.join(parts)}]"
    # The schema, not the YAML, knows which keys exist, so every key may be added.
    return f"++{key}={value}"


def _quote(text: str) -> str:
    return "'" + text.replace("'", "\\'") + "'"


def _keys(value: Any, prefix: str = "") -> Iterator[str]:
    if is_dataclass(value) and not isinstance(value, type):
        value = asdict(value)
    for key, item in value.items():
        yield f"{prefix}{key}"
        if isinstance(item, dict):
            yield from _keys(item, f"{prefix}{key}.")
