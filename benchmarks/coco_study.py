"""CoCo against the plain encoder from 500 training texts, and the poster's ablation ladder.

    python benchmarks/coco_study.py CORPUS OUT [--seeds 3] [KEY=VALUE ...]

Each group gives one human and one AI text. A seed draws 250 groups to train on and 20 to validate on, and all the
others are the test. The first seed runs every rung, and all the n-gram stage, the plain encoder and CoCo.
A text counts as AI from a score of one half.
The same command again resumes. Overrides go to `hidetect train`, after the small size here.
"""

import argparse
import json
from collections import defaultdict
from pathlib import Path
from random import Random

import numpy as np
from scipy import stats

from hidetect.cli.overrides import load_settings
from hidetect.cluster.launch import connected
from hidetect.cluster.train import train
from hidetect.corpora.read import CorpusConfig, plan_corpus
from hidetect.corpora.survey import all_rows, survey
from hidetect.evaluation.metrics import Ranking
from hidetect.models.hardware import Runtime
from hidetect.storage.files import locate
from hidetect.training.config import TrainConfig

RUNGS = ("plain", "sentences", "graph", "lstm", "scl", "icl")
TRAIN_GROUPS, VALID_GROUPS = 250, 20
SMALL = (
    "preset=coco encoder=distilbert/distilroberta-base layers=2 max_tokens=192 dropout=false coarse.lr=1e-4 "
    "coarse.epochs=3 coarse.validations=1 data.humanize=never reading.window_characters=null calibration.fpr=null "
    "splits.test=0"
)


def paired_rows(corpus):
    groups, config, random = defaultdict(lambda: defaultdict(list)), CorpusConfig(), Random(0)
    for row in all_rows(plan_corpus(corpus, config), config):
        groups[row.group][row.label].append(row)
    return [random.choice(own[label]) for own in groups.values() if len(own) == 2 for label in ("human", "ai")]


def write_corpus(rows, seed, file):
    """Gives which of the rows are left to test on."""
    drawn = Random(seed).sample(sorted({row.group for row in rows}), TRAIN_GROUPS + VALID_GROUPS)
    splits = {group: "train" if place < TRAIN_GROUPS else "valid" for place, group in enumerate(drawn)}
    used = [
        {"id": row.id, "text": row.text, "label": row.label, "group": row.group, "split": splits[row.group]}
        for row in rows
        if row.group in splits
    ]
    if not file.exists():
        file.write_text("".join(json.dumps(row) + "\n" for row in used))
    return np.array([row.group not in splits for row in rows])


def logits_of(corpus, out, overrides, rows, graphs):
    """`graphs` keeps the test texts' graphs, which are the same for every run."""
    file = out.with_suffix(".npy")
    if not file.exists():
        config = load_settings("train", TrainConfig, overrides)
        shards = plan_corpus(str(corpus), config.corpus)
        saved = train(shards, survey(shards, config.corpus, config.splits), locate(out), config)
        stage, kind = saved.load_stage("coarse", Runtime()), saved.stage_kind("coarse")
        texts = [config.reading.clean(row.text) for row in rows]
        if kind == "coco" and not graphs:
            graphs += stage.tokenize(texts)
        np.save(file, stage.score_tokens(graphs) if kind == "coco" else stage.score(texts))
    return np.load(file)


def mean_with_interval(values):
    half = stats.sem(values) * stats.t.ppf(0.975, len(values) - 1)
    return f"{np.mean(values):.4f} ± {half:.4f} ({', '.join(f'{value:.4f}' for value in values)})"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("out", type=Path)
    parser.add_argument("--seeds", type=int, default=3)
    options, extra = parser.parse_known_args()

    rows, graphs, found = paired_rows(options.corpus), [], defaultdict(list)
    is_ai, groups = np.array([row.label == "ai" for row in rows]), np.arange(len(rows)) // 2
    options.out.mkdir(parents=True, exist_ok=True)
    runs = [(seed, rung) for seed in range(options.seeds) for rung in ("ngram", "plain", "icl")]
    with connected():
        for seed, rung in runs + [(0, rung) for rung in RUNGS[1:-1]]:
            corpus = options.out / f"corpus{seed}.jsonl"
            test = write_corpus(rows, seed, corpus)
            overrides = [
                *SMALL.split(),
                "coarse.kind=ngram" if rung == "ngram" else f"rung={rung}",
                f"seed={seed}",
                *extra,
            ]
            logits = logits_of(corpus, options.out / f"{rung}{seed}", overrides, rows, graphs)[test]
            ranking = Ranking(is_ai[test], logits, logits > 0)
            figures, (low, high) = ranking.figures(), ranking.intervals(groups[test])["accuracy"]
            found[rung].append(figures)
            print(
                f"Seed {seed}, {rung}, {test.sum():,} texts: accuracy {figures['accuracy']:.4f} ({low:.4f} to "
                f"{high:.4f}), F1 {figures['f1']:.4f}, AUROC {figures['auroc']:.4f}",
                flush=True,
            )
    print("\nMeans over the seeds, with 95% t intervals:")
    for figure in ("accuracy", "f1", "auroc"):
        ngram, plain, coco = (np.array([one[figure] for one in found[rung]]) for rung in ("ngram", "plain", "icl"))
        for name, values in (("n-grams", ngram), ("plain", plain), ("CoCo", coco), ("CoCo's gain", coco - plain)):
            print(f"{figure}, {name}: {mean_with_interval(values)}")


if __name__ == "__main__":
    main()
