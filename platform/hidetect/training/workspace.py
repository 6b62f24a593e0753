"""Where a training run keeps things. OUT/_work holds corpus text, and goes when the detector is saved."""

from dataclasses import dataclass
from pathlib import Path

from upath import UPath

from hidetect.detection.saved import SavedStage
from hidetect.storage.files import copy_tree, list_files, read_json, write_json

# Training groups fall into this many folds, so that rows can be routed by a model that has not seen them.
FOLDS = 3


def without_fold(fold: int) -> str:
    return f"coarse-without-{fold}"


@dataclass(frozen=True)
class Workspace:
    out: UPath

    @property
    def work(self) -> UPath:
        return self.out / "_work"

    def tables(self, step: str, table: str) -> list[UPath]:
        return list_files(self.work / step / table)

    def checkpoint(self, stage: str) -> UPath:
        return self.work / f"{stage}.checkpoint.safetensors"

    def status(self, stage: str) -> UPath:
        return self.work / f"{stage}.status.json"

    def logs(self, stage: str) -> UPath:
        return self.out / "logs" / stage

    def folder(self, stage: str) -> UPath:
        return (self.out if stage in ("coarse", "subdivision") else self.work) / stage

    def finish(self, stage: str, kind: str, local: Path) -> None:
        """Put a trained stage in its place. Its marker follows its files."""
        copy_tree(UPath(local), self.folder(stage))
        write_json(self.work / f"{stage}.done.json", vars(SavedStage.of(kind, local)))

    def finished(self, stage: str) -> SavedStage | None:
        self.out.fs.invalidate_cache()
        try:
            return SavedStage(**read_json(self.work / f"{stage}.done.json"))
        except FileNotFoundError:
            return None

    def stage(self, stage: str) -> SavedStage:
        finished = self.finished(stage)
        assert finished is not None, f"the {stage} stage is not trained yet"
        return finished
