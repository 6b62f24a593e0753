"""A saved detector: a folder, local or in an object store, with a manifest and a folder for each stage."""

import json
import os
import tempfile
from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import xxhash
from upath import UPath

from hidetect.detection.calibration import Calibration
from hidetect.detection.cascade import Cascade
from hidetect.detection.fusion import Fusion
from hidetect.detection.reading import Reading
from hidetect.detection.result import StageName
from hidetect.detection.seen import read_seen, text_hash, write_seen
from hidetect.errors import HidetectError, first_line
from hidetect.models.coco import CocoSpec
from hidetect.models.encoder import EncoderSpec
from hidetect.models.hardware import Runtime
from hidetect.models.hub import cache_folder, resolve
from hidetect.models.stage import NEURAL_KINDS, Stage, load_stage
from hidetect.storage.files import copy_tree, folder_digest, local_copy, locate, read_json, write_json

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
STAGES: tuple[StageName, ...] = ("coarse", "subdivision")
BUILT_IN = Path(__file__).parent.parent / "built_in"


@dataclass(frozen=True)
class SavedStage:
    """What the manifest says of a stage."""

    kind: str
    digest: str  # of its files
    base: str | None = None  # the hub model that it rests on, and its commit
    revision: str | None = None

    @classmethod
    def of(cls, kind: str, folder: Path) -> "SavedStage":
        if kind not in ("encoder", "classifier", "coco"):
            return cls(kind, folder_digest(folder))
        spec = EncoderSpec.read(folder)
        return cls(kind, folder_digest(folder), spec.base, spec.revision)

    def fetch(self, folder: UPath) -> Path:
        """Its files on this machine, checked."""
        local = local_copy(folder, cache_folder() / "stages" / self.digest)
        if folder_digest(local) != self.digest:
            raise HidetectError(f"The files in {local} are damaged or incomplete. Delete them and copy them again.")
        return local

    def fetch_models(self, local: Path) -> list[Path]:
        """Bring the hub models that it rests on to this machine, and give the folders of all its weights."""
        if self.kind == "zero_shot":
            from hidetect.models.zero_shot import ZeroShotSpec

            return ZeroShotSpec.read(local).fetch(local)
        folders = [local, *([resolve(self.base, self.revision).folder] if self.base else [])]
        return [*folders, coco.fetch()] if (coco := CocoSpec.read(local)) else folders

    def made_whole(self, local: Path, scratch: Path) -> Path:
        """Its files with those models merged in."""
        if self.kind == "zero_shot":
            from hidetect.models.zero_shot import save_whole
        elif self.base or self.kind == "coco":
            from hidetect.models.blueprint import save_whole
        else:
            return local
        save_whole(local, scratch)
        return scratch

    def load(self, folder: UPath, runtime: Runtime) -> Stage:
        return load_stage(self.kind, self.fetch(folder), runtime)


@dataclass(frozen=True)
class SavedDetector:
    folder: UPath
    name: str
    cascade: Cascade
    stages: dict[StageName, SavedStage]
    training: dict[str, Any]  # the settings and the corpus fingerprint that made it
    held_out: dict[str, Any]  # figures on its corpus's test split

    @classmethod
    def open(cls, model: str | os.PathLike[str] | None = None) -> "SavedDetector":
        """Read the manifest of `model`, or of the built-in detector. No weights are loaded."""
        folder = locate(BUILT_IN if model is None else model)
        try:
            saved = read_json(folder / MANIFEST)
            if saved["format_version"] > FORMAT_VERSION:
                raise HidetectError(
                    f"{folder} has format version {saved['format_version']}, from a later release. Upgrade hidetect."
                )
            cascade = Cascade(
                Reading(**saved["reading"]),
                Fusion(**saved["fusion"]),
                Calibration.from_json(saved["calibration"]),
            )
            stages = {name: SavedStage(**saved["stages"][name]) for name in STAGES}
            return cls(folder, saved["name"], cascade, stages, saved["training"], saved["held_out"])
        except (FileNotFoundError, NotADirectoryError):
            raise HidetectError(
                f"No detector at {folder}: it has no {MANIFEST}. Name the OUT of a finished `hidetect train`."
            ) from None
        except (ValueError, KeyError, TypeError) as error:
            raise HidetectError(f"{folder / MANIFEST} is not a detector's manifest ({error!r}).") from None
        except HidetectError:
            raise
        except Exception as error:  # each store's client has errors of its own
            raise HidetectError(
                f"Cannot read {folder}: {first_line(error)}. Check its address and your access."
            ) from None

    def write_manifest(self) -> None:
        """The last step of saving: a folder is a detector once it has its manifest."""
        manifest = {
            "format_version": FORMAT_VERSION,
            "name": self.name,
            "stages": {name: asdict(stage) for name, stage in self.stages.items()},
            "training": self.training,
            "held_out": self.held_out,
            **asdict(self.cascade),
        }
        write_json(self.folder / MANIFEST, manifest)

    @property
    def location(self) -> str:
        return str(self.folder)

    @property
    def fingerprint(self) -> str:
        """Equal for detectors that give the same answers, wherever they lie."""
        answers_rest_on = [asdict(self.cascade), [self.stages[name].digest for name in STAGES]]
        return xxhash.xxh3_64_hexdigest(json.dumps(answers_rest_on, sort_keys=True).encode())

    def stage_kind(self, name: StageName) -> str:
        return self.stages[name].kind

    def is_neural(self, name: StageName) -> bool:
        return self.stages[name].kind in NEURAL_KINDS

    def load_stage(self, name: StageName, runtime: Runtime) -> Stage:
        return self.stages[name].load(self.folder / name, runtime)

    def fetch(self) -> int:
        """Bring its files, and the hub models that it rests on, to this machine. Gives their bytes."""
        folders = (stage.fetch_models(stage.fetch(self.folder / name)) for name, stage in self.stages.items())
        return sum(file.stat().st_size for own in folders for folder in own for file in folder.glob("*"))

    def copy_to(self, folder: UPath, *, self_contained: bool = False, also_seen: Iterable[str] = ()) -> "SavedDetector":
        """Save a copy. A self-contained one has the weights of its base models merged in."""
        stages = dict(self.stages)
        for name, stage in self.stages.items():
            local = stage.fetch(self.folder / name)
            with tempfile.TemporaryDirectory() as scratch:
                if self_contained:
                    local = stage.made_whole(local, Path(scratch))
                    stages[name] = SavedStage.of(stage.kind, local)
                copy_tree(UPath(local), folder / name)
        write_seen(folder, np.append(read_seen(self.folder), np.fromiter(map(text_hash, also_seen), np.uint64)))
        copy = replace(self, folder=folder, stages=stages)
        copy.write_manifest()
        return copy

    def flag_rates(self, fpr: float | None) -> tuple[float, float] | None:
        """The shares of held-out human and AI text that were flagged at this budget, where it was measured."""
        budget = self.cascade.budget(fpr)
        for measured in self.held_out.get("flag_rates", ()):
            if measured["budget"] == budget:
                return measured["human"], measured["ai"]
        return None

    def describe(self) -> dict[str, Any]:
        calibration = self.cascade.calibration
        return {
            "name": self.name,
            "fingerprint": self.fingerprint,
            "stages": {name: {"kind": stage.kind, "base": stage.base} for name, stage in self.stages.items()},
            "calibration": {
                "human_texts": calibration.overall.texts,
                "default_fpr": calibration.budget(None),
                "tightest_fpr": calibration.tightest,
            },
            "held_out": self.held_out,
        }


@dataclass(frozen=True)
class PinnedModel:
    """One version of a detector. Workers start at different times, and must all load the same one."""

    location: str | None
    fingerprint: str

    @classmethod
    def of(cls, saved: SavedDetector) -> "PinnedModel":
        # The built-in detector lies wherever each node installed it.
        return cls(None if saved.folder == locate(BUILT_IN) else saved.location, saved.fingerprint)

    def open(self) -> SavedDetector:
        saved = SavedDetector.open(self.location)
        if saved.fingerprint != self.fingerprint:
            raise HidetectError(
                f"The detector at {saved.location} changed while it was in use. "
                "Save each version in a folder of its own, and give every node the same one."
            )
        return saved


def names_saved(model: str) -> bool:
    """Whether a name means a saved detector, rather than one that is borrowed from elsewhere."""
    if "://" in model:
        return True
    if ":" in model and not Path(model).exists():
        return False
    folder = locate(model)
    if folder.exists():
        return (folder / MANIFEST).exists() or not (folder / "config.json").exists()
    return model.count("/") != 1 or model.startswith((".", "/", "~"))  # or else it is a name on the hub


def require_empty(folder: UPath) -> None:
    if folder.is_file() or (folder.exists() and any(folder.iterdir())):
        raise HidetectError(f"{folder} already holds files. Choose a new or empty folder.")
