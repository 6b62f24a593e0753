"""`hidetect train`."""

import json
from typing import TYPE_CHECKING, Annotated

import typer

from hidetect.cli.options import Corpus, Overrides
from hidetect.errors import require_extra

if TYPE_CHECKING:
    from hidetect.detection.saved import SavedDetector


def train(
    corpus: Corpus,
    out: Annotated[str, typer.Argument(metavar="OUT", help="A new folder or s3:// URL for the detector.")],
    overrides: Overrides = None,
) -> None:
    """Train a detector on labelled texts. The same command again resumes.

    \b
    The main settings (docs/train.md has them all):
      preset=laptop|gpu|paper      Default: gpu where the cluster has one, else laptop.
      preset=coco                  CoCo, the coherence-graph detector (docs/coco.md).
      encoder=NAME                 A Hugging Face encoder, or a folder.
      workers=N                    Processes that share each batch; one GPU each, if any.
      subdivision.batch=N          The batch over all workers. Also .epochs and .lr.
      deepspeed=zero0|...|zero3    With precision=auto|bf16|fp32.
      lora=RANK|null               Adapters, or full fine-tuning.
      init=MODEL                   Fine-tune a saved detector.
      only=coarse|subdivision      Train one stage.
      patch=MODEL                  Keep another detector as the coarse stage.
      corpus.labels.X=human|ai|skip   corpus.columns.text=NAME   corpus.limit=N
    """
    require_extra("train", "ray", "deepspeed", "peft", "sklearn", "tensorboard")
    from hidetect.cli.overrides import load_settings
    from hidetect.corpora.read import plan_corpus
    from hidetect.corpora.survey import survey
    from hidetect.detection.saved import SavedDetector
    from hidetect.storage.files import locate
    from hidetect.training.config import LossConfig, TrainConfig
    from hidetect.training.thinning import check_classes

    overrides = overrides or []
    config, folder = load_settings("train", TrainConfig, overrides), locate(out)
    if config.init and "preset=paper" not in overrides:
        # Its stages go on reading text as they learned to, unless the user says otherwise.
        reading = vars(SavedDetector.open(config.init).cascade.reading)
        overrides = [*(f"reading.{name}={json.dumps(value)}" for name, value in reading.items()), *overrides]
        config = load_settings("train", TrainConfig, overrides)
    shards = plan_corpus(corpus, config.corpus, exclude=folder)
    surveyed = survey(shards, config.corpus, config.splits)
    check_classes(surveyed)

    from hidetect.cluster import train as job
    from hidetect.cluster.claims import was_claimed_with

    papers = LossConfig().contrastive
    if was_claimed_with(folder, {"loss": {"contrastive": papers}}):
        # A run that resumes keeps it, though its preset may have another by now.
        overrides = [f"loss.contrastive={papers}", *overrides]
        config = load_settings("train", TrainConfig, overrides)
    with job.gpu_in_reach(config) as gpu:
        if not any(override.startswith("preset=") for override in overrides):
            for_gpu = load_settings("train", TrainConfig, ["preset=gpu", *overrides])
            # A run that resumes keeps its preset, whatever the machine.
            if was_claimed_with(folder, for_gpu.recipe()) or (gpu and not was_claimed_with(folder, config.recipe())):
                config = for_gpu
        saved = job.train(shards, surveyed, folder, config)
    _show(saved, out)


def _show(saved: "SavedDetector", out: str) -> None:
    from hidetect.cli.calibrate import describe_budget
    from hidetect.cli.tables import show_figures

    if tasks := saved.held_out.get("tasks"):
        show_figures(
            "Held-out test split", {"untouched": tasks["untouched"], "with humanized": tasks["with_humanized"]}
        )
        print()
        if "absent" not in map(saved.stage_kind, saved.stages):
            print(f"{saved.held_out['routed_share']:.0%} of its passages needed the subdivision stage.")
    else:
        print("There are no held-out figures: the test split lacks a class.")
    print(describe_budget(saved.cascade.calibration))
    print(f"Saved. Try: hidetect detect FILE --model {out}")
