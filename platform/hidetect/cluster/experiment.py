"""`hidetect experiment`: train each run that the chosen studies need, and measure all on one test set."""

from collections.abc import Callable
from dataclasses import asdict, replace
from functools import cache

import pyarrow.parquet as pq
from upath import UPath

from hidetect.cluster.claims import claimed
from hidetect.cluster.evaluate import EvaluateSettings, examine
from hidetect.cluster.humanize import HumanizeSettings, humanize_corpus
from hidetect.cluster.launch import connected
from hidetect.cluster.train import train
from hidetect.corpora.read import plan_corpus
from hidetect.corpora.splits import SplitConfig
from hidetect.corpora.survey import all_rows, survey
from hidetect.corpora.table import rows_to_table
from hidetect.errors import HidetectError
from hidetect.evaluation.experiments import ExperimentConfig, draw_test_rows
from hidetect.evaluation.results import as_markdown, study_rows
from hidetect.progress import console
from hidetect.storage.files import atomic_writer, write_bytes, write_json
from hidetect.training.config import TrainConfig
from hidetect.training.thinning import check_classes


def experiment(corpus: str, out: UPath, config: ExperimentConfig, compose: Callable[[list[str]], TrainConfig]) -> str:
    """Returns the studies' tables. Whatever `out` holds from earlier studies is used again."""
    recipes = {name: compose(config.overrides(name)) for name, run in config.runs.items() if run.model is None}
    shards = plan_corpus(corpus, config.corpus, out)
    surveyed = survey(shards, config.corpus, SplitConfig())
    check_classes(surveyed)
    if surveyed.humanized.total():
        raise HidetectError("The corpus has humanized texts, which the studies must add themselves. Leave them out.")
    identity = {"command": "experiment", "corpus": asdict(config.corpus), "fingerprint": surveyed.fingerprint}

    @cache
    def model(name: str) -> str:
        run = config.runs[name]
        if run.model:
            return run.model
        recipe = replace(recipes[name], corpus=config.corpus, splits=SplitConfig())
        if earlier := run.coarse_from or run.stages_from:
            # `init` would also have the subdivision stage go on from the earlier one's.
            kept = {"patch": model(earlier)} if run.coarse_from else {"init": model(earlier), "only": "calibration"}
            recipe = replace(recipe, **kept)  # type: ignore[arg-type]
        console.print(f"Run {name}")
        return train(shards, surveyed, out / "detectors" / name, recipe).location

    with claimed(out, identity | {"test_texts": config.test_texts}), connected():
        originals, tests = out / "test-originals.parquet", out / "test"
        if not originals.exists():
            rows = (row for row in all_rows(shards, config.corpus) if surveyed.splitter.split_of(row) == "test")
            with atomic_writer(originals) as file:
                pq.write_table(rows_to_table(draw_test_rows(rows, config.test_texts)), file)
        attacks = asdict(compose([*config.train, *config.extra]).humanize)
        attacks |= {"methods": config.test_methods(), "per_text": None, "human_text": False}
        humanize_corpus(str(originals), str(tests), HumanizeSettings(**attacks))
        names = list(dict.fromkeys(name for study in config.studies.values() for name in study.runs))
        scored = examine(str(tests), out / "scores", list(map(model, names)), None, EvaluateSettings(probes=0))[2]
        pages = []
        for name, study in config.studies.items():
            results = list(study_rows(study, config, dict(zip(names, scored, strict=True))))
            pages.append(as_markdown(study.title, results))
            write_json(out / f"results/{name}.json", results)
            write_bytes(out / f"results/{name}.md", pages[-1].encode())
    return "\n".join(pages)
