"""`hidetect train`: prepare, train the coarse stage, route, train the subdivision stage, calibrate.

Each step commits its result to the workspace, so a second run skips what the first one finished.
"""

import os
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import ray
from upath import UPath

from hidetect.cluster.claims import claimed
from hidetect.cluster.launch import connected, user_errors
from hidetect.cluster.pool import workers_that_fit
from hidetect.cluster.runner import CHUNK_CHARACTERS, ENCODER_CHUNK_CHARACTERS, Process, run_sharded
from hidetect.cluster.train_encoder import Crew, train_on_cluster
from hidetect.corpora.survey import LABELS, Survey
from hidetect.detection.calibration import Calibration
from hidetect.detection.cascade import Cascade
from hidetect.detection.detector import Detector
from hidetect.detection.fusion import Fusion
from hidetect.detection.reading import FEWEST_WORDS
from hidetect.detection.result import StageName
from hidetect.detection.saved import MANIFEST, STAGES, SavedDetector
from hidetect.errors import HidetectError
from hidetect.models.hardware import Runtime
from hidetect.models.stage import NEURAL_KINDS
from hidetect.progress import progress
from hidetect.storage.files import remove_tree
from hidetect.storage.shard import Shard
from hidetect.training.config import TrainConfig
from hidetect.training.examples import ExampleIndex
from hidetect.training.preflight import Plan, plan_run
from hidetect.training.preparation import Preparer, read_families
from hidetect.training.routing import Router, TableFile, fit_exits
from hidetect.training.stages import adopt_patch, record_seen, train_ngram
from hidetect.training.start import graph_tokenizer
from hidetect.training.workspace import Workspace


@contextmanager
def gpu_in_reach(config: TrainConfig) -> Iterator[bool]:
    """Whether the run will have a GPU. A cluster is joined to find out, and stays so; none is started."""
    if os.environ.get("RAY_ADDRESS", "local") in ("", "local"):
        yield config.device != "cpu" and Runtime().uses_gpu()
        return
    with connected():
        yield Crew.hire(config).gpu


def train(shards: Sequence[Shard], survey: Survey, out: UPath, config: TrainConfig) -> SavedDetector:
    fingerprints = {"corpus_fingerprint": survey.fingerprint}
    for setting, model in config.saved_sources().items():
        fingerprints[f"{setting}_fingerprint"] = SavedDetector.open(model).fingerprint
    workspace = Workspace(out)
    with claimed(out, config.recipe() | fingerprints, unrecorded=TrainConfig().recipe()):
        if not (out / MANIFEST).exists():
            plan = plan_run(survey, config)
            with connected():
                run = _Run(workspace, config, Crew.hire(config).gpu)
                run.complete(shards, survey, plan, {"settings": config.recipe(), **fingerprints})
    remove_tree(workspace.work)
    return SavedDetector.open(str(out))


class _Run:
    def __init__(self, workspace: Workspace, config: TrainConfig, gpu: bool) -> None:
        self._workspace, self._config, self._gpu = workspace, config, gpu

    def complete(self, shards: Sequence[Shard], survey: Survey, plan: Plan, made_by: dict[str, Any]) -> None:
        from hidetect.training.finishing import finish

        workspace, config = self._workspace, self._config
        self._prepare(shards, survey, plan)
        self._train("coarse", Fusion())
        exits = self._route()
        self._train("subdivision", exits)
        stages = {name: workspace.stage(name) for name in STAGES}
        cascade = Cascade(config.reading, exits, Calibration())
        draft = SavedDetector(workspace.out, config.name or workspace.out.name, cascade, stages, made_by, {})
        self._score(draft)
        cascade, held_out = finish(cascade, workspace.tables("scored", "documents"), config)
        record_seen(workspace, config)
        replace(draft, cascade=cascade, held_out=held_out).write_manifest()

    def _prepare(self, shards: Sequence[Shard], survey: Survey, plan: Plan) -> None:
        config = self._config
        graphs = partial(graph_tokenizer, config) if config.coco_stages() else None
        gpu = self._gpu and plan.model_bytes > 0
        device = "cuda" if gpu else "cpu"
        prepare = partial(Preparer, config, survey.splitter, plan.rates, plan.humanize, plan.tokenizer)
        counts = run_sharded(
            shards,
            partial(read_families, config=config.corpus),
            lambda threads: prepare(Runtime(device, threads), graphs),
            self._workspace.work / "prepared",
            {},
            "Humanizing and building graphs" if graphs else "Humanizing and tokenising",
            workers=None if gpu else workers_that_fit(plan.model_bytes),
            gpus_per_worker=int(gpu),
            chunk_characters=ENCODER_CHUNK_CHARACTERS if plan.model_bytes else CHUNK_CHARACTERS,
        )
        needs = {f"{split}/{label}": f"{label} prose in {split}" for split in ("train", "valid") for label in LABELS}
        if config.calibration.fpr is not None:
            needs["judged"] = f"human prose of {FEWEST_WORDS} words or more in calibration"
        for count, what in needs.items():
            if not counts[count]:
                remove_tree(self._workspace.work)
                raise HidetectError(f"The corpus leaves no English {what}. Add some, or check the data.* settings.")

    def _train(self, name: StageName, exits: Fusion) -> None:
        workspace, config = self._workspace, self._config
        if workspace.finished(name):
            return
        if name == "coarse" and config.patch and not config.coarse_source:
            with progress("Taking on the patched detector", None):
                _on_a_worker(
                    adopt_patch, workspace, config, Runtime("cuda" if self._gpu else "cpu"), gpus=int(self._gpu)
                )
        elif not config.trains(name):
            self._adopt(name)
        elif config.stage(name).kind == "ngram":
            with progress("Fitting the coarse stage", None):
                _on_a_worker(train_ngram, workspace, config)
        else:
            train_on_cluster(workspace, config, name, exits)

    def _adopt(self, name: StageName) -> None:
        """A stage that this run does not train is the patched detector's, or init's, or absent."""
        source = self._config.coarse_source if name == "coarse" else self._config.init
        if source is None:
            with tempfile.TemporaryDirectory() as empty:
                self._workspace.finish(name, "absent", Path(empty))
            return
        start = SavedDetector.open(source)
        stage = start.stages[name]
        self._workspace.finish(name, stage.kind, stage.fetch(start.folder / name))

    def _route(self) -> Fusion:
        workspace, config = self._workspace, self._config
        if not config.trains("subdivision"):
            self._train("subdivision", Fusion())
            if workspace.stage("subdivision").kind == "absent":
                return Fusion(human_exit=0.0, ai_exit=0.0)
        kind = workspace.stage("coarse").kind
        if kind == "absent":
            return Fusion(human_exit=None, ai_exit=None)
        self._pass("examples", "routed", "Routing", kind in NEURAL_KINDS, partial(Router, workspace, config))
        exits = _on_a_worker(_fit_exits, workspace, config)
        if (source := config.coarse_source) and config.routing.fitted:
            # The stage may have trained on these very people, and then scores them too low.
            earlier = SavedDetector.open(source).cascade.fusion.ai_exit
            exits = replace(exits, ai_exit=max(exits.ai_exit, earlier or 0))
        return exits

    def _score(self, draft: SavedDetector) -> None:
        neural = any(map(draft.is_neural, STAGES))
        self._pass("documents", "scored", "Scoring held-out texts", neural, partial(_document_scorer, draft))

    def _pass(self, table: str, step: str, title: str, neural: bool, make: Callable[[Runtime], Process]) -> None:
        """Run a stage over one of the prepared tables."""
        device = "cuda" if self._gpu and neural else "cpu"
        run_sharded(
            [TableFile.of(path) for path in self._workspace.tables("prepared", table)],
            TableFile.slices,
            lambda threads: make(Runtime(device, threads)),
            self._workspace.work / step,
            {},
            title,
            workers=self._config.workers if neural else None,
            gpus_per_worker=int(device == "cuda"),
            chunk_characters=ENCODER_CHUNK_CHARACTERS if neural and device == "cpu" else CHUNK_CHARACTERS,
        )


def _fit_exits(workspace: Workspace, config: TrainConfig) -> Fusion:
    return fit_exits(ExampleIndex.read(workspace.tables("routed", "examples")), config.routing)


def _document_scorer(draft: SavedDetector, runtime: Runtime) -> Process:
    from hidetect.training.finishing import score_documents

    return partial(score_documents, Detector(draft, runtime))


def _on_a_worker(function: Callable[..., Any], *arguments: Any, gpus: int = 0) -> Any:
    """Keep what grows with the corpus off the driver. The worker then exits, which frees its memory."""
    with user_errors():
        return ray.get(ray.remote(max_calls=1, num_gpus=gpus)(function).remote(*arguments))
