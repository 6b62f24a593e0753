"""`hidetect experiment`."""

from functools import partial
from typing import Annotated

import typer

from hidetect.cli.options import Corpus, Overrides
from hidetect.errors import require_extra


def experiment(
    corpus: Corpus,
    out: Annotated[str, typer.Argument(metavar="OUT", help="A folder or s3:// URL. Run again to resume.")],
    overrides: Overrides = None,
) -> None:
    """Rerun the paper's experiments, and those on our departures from it. All of them take an hour or more.

    \b
    study=all        or one of the paper's: task1 task2 masked unseen hybrid stages grains patch cost
                     or a departure: canonical careless budget exits documents
                     or contrast, the weight of that loss in our defaults
    size=small       for two cores; or full, for GPUs
    'extra=["workers=4"]'   overrides for every training run
    """
    require_extra("train", "ray", "deepspeed", "peft", "sklearn", "tensorboard")
    from hidetect.cli.overrides import load_settings
    from hidetect.cluster import experiment as job
    from hidetect.evaluation.experiments import ExperimentConfig
    from hidetect.storage.files import locate
    from hidetect.training.config import TrainConfig

    config = load_settings("experiment", ExperimentConfig, overrides)
    print(job.experiment(corpus, locate(out), config, partial(load_settings, "train", TrainConfig)))
