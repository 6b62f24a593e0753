import json
from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidetect.cli.overrides import load_settings
from hidetect.corpora.read import plan_corpus
from hidetect.corpora.survey import survey
from hidetect.detection.fusion import Fusion
from hidetect.errors import HidetectError
from hidetect.models.hardware import Runtime
from hidetect.training.config import DataConfig, RoutingConfig, TrainConfig
from hidetect.training.examples import HUMAN, ExampleIndex
from hidetect.training.preflight import plan_run
from hidetect.training.preparation import Preparer, read_families
from hidetect.training.routing import coarse_rows, fit_exits, subdivision_rows
from hidetect.training.sampler import BatchPlan
from hidetect.training.thinning import keep_rates
from samples import labelled_rows


def prepare(tmp_path, rows, *overrides):
    (tmp_path / "c.jsonl").write_text("".join(json.dumps(row) + "\n" for row in rows))
    config = load_settings("train", TrainConfig, overrides)
    shards = plan_corpus(str(tmp_path / "c.jsonl"), config.corpus)
    surveyed = survey(shards, config.corpus, config.splits)
    plan = plan_run(surveyed, config)
    preparer = Preparer(config, surveyed.splitter, plan.rates, plan.humanize, plan.tokenizer, Runtime(threads=1))
    tables, _ = preparer([family for shard in shards for family in read_families(shard, config.corpus)])
    return tables["examples"].to_pylist(), tables["documents"].to_pylist()


def test_both_classes_are_humanized_and_stay_in_balance(tmp_path, tiny_encoder):
    examples, documents = prepare(tmp_path, labelled_rows(400), f"encoder={tiny_encoder}")
    counts = Counter((example["is_ai"], example["method"] is not None) for example in examples)
    assert min(counts.values()) > 0.6 * max(counts.values())
    assert len(counts) == 4
    assert all(example["tokens"] for example in examples)
    calibration = [document for document in documents if document["split"] == "calibration"]
    assert {(document["is_ai"], document["method"]) for document in calibration} == {(False, None)}
    groups = {split: {d["group"] for d in documents if d["split"] == split} for split in ("valid", "test")}
    assert groups["valid"].isdisjoint(groups["test"])


def test_a_class_that_is_humanized_already_is_left_alone_and_unchanged_variants_go(tmp_path, tiny_encoder):
    rows = []
    for row in labelled_rows(100):
        rows.append(row)
        for method, text in (
            ("homoglyphs", row["text"].replace("e", "е")),
            ("typos", row["text"].replace("e", "w")),
        ):
            if row["label"] == "ai":
                rows.append(row | {"id": f"{row['id']}#{method}", "text": text, "method": method, "level": "word"})
    examples, _ = prepare(tmp_path, rows, f"encoder={tiny_encoder}")
    assert {example["method"] for example in examples if example["is_ai"]} == {None, "typos"}
    assert any(example["method"] for example in examples if not example["is_ai"])


def test_the_paper_preset_keeps_text_as_given_and_attacks_only_ai(tmp_path, tiny_encoder):
    rows = [row | {"text": f"**{row['text']}**\n"} for row in labelled_rows(100)]
    examples, _ = prepare(tmp_path, rows, "preset=paper", f"encoder={tiny_encoder}")
    assert {example["text"] for example in examples if not example["is_ai"]} <= {row["text"] for row in rows}
    assert any(example["method"] for example in examples)


def test_sources_share_a_limit_by_weight_and_pass_on_what_they_cannot_fill():
    cells = Counter({("train", source, "ai"): rows for source, rows in (("a", 50), ("b", 1000), ("c", 1000))})
    rates = keep_rates(cells, DataConfig(train=650, mix={"b/ai": 2}))
    assert [rates[cell] * rows for cell, rows in cells.items()] == pytest.approx([50, 400, 200])
    with pytest.raises(HidetectError, match="names 'd', which the corpus lacks"):
        keep_rates(cells, DataConfig(mix={"d": 1}))


@given(st.lists(st.integers(0, 5), min_size=8, max_size=60), st.integers(4, 33), st.integers(0, 50))
def test_every_method_in_a_batch_has_a_positive(ai_methods, batch, step):
    methods = np.array([HUMAN] * 7 + ai_methods)
    rows = BatchPlan(methods, batch, seed=1)[step]
    assert len(rows) == batch
    assert (methods[rows] != HUMAN).sum() == batch // 4 * 2
    assert all(len(set(rows[methods[rows] == method])) > 1 for method in set(methods[rows]))


def test_a_batch_depends_on_the_seed_and_the_step_alone_and_an_epoch_covers_the_rows():
    methods = np.array([HUMAN] * 40 + [0, 1, 2, 3] * 10)
    in_order = BatchPlan(methods, 16, seed=1)
    epoch = [in_order[step].tolist() for step in range(5)]
    assert sorted(row for batch in epoch for row in batch) == list(range(80))
    assert BatchPlan(methods, 16, seed=1)[3].tolist() == epoch[3] != BatchPlan(methods, 16, seed=2)[3].tolist()


def scored_index(gap):
    random = np.random.default_rng(0)
    is_ai, folds = np.arange(8000) % 2 == 1, np.arange(8000) // 2 % 4 - 1
    methods = np.where(is_ai, np.arange(8000) // 8 % 3, HUMAN)
    labels = np.column_stack([methods, methods, methods > 0, is_ai])
    coarse = random.normal(np.where(is_ai, gap, -gap))
    return ExampleIndex([], np.arange(8000), labels, methods > 0, folds, coarse, np.ones(8000, bool))


@pytest.mark.parametrize("gap", [0.5, 3.0])
def test_the_exits_keep_to_their_stated_cost(gap):
    index = scored_index(gap)
    exits = fit_exits(index, RoutingConfig())
    human, ai = index.coarse[~index.is_ai], index.coarse[index.is_ai]
    assert (ai < exits.human_exit).mean() < 0.03
    assert (human < exits.human_exit).mean() < 0.88
    assert (human >= exits.ai_exit).mean() < 0.001
    assert fit_exits(index, RoutingConfig(fitted=False)).ai_exit == pytest.approx(np.log(0.65 / 0.35))


def test_a_class_that_routing_empties_is_topped_up_with_its_hardest():
    index, config = scored_index(8.0), TrainConfig()
    chosen = subdivision_rows(index, Fusion(human_exit=-1, ai_exit=1), config) & ~index.is_valid
    for rows, sign in ((index.is_ai, -1), (~index.is_ai, 1)):
        assert (chosen & rows).sum() == 0.25 * (rows & ~index.is_valid).sum()
        assert (sign * index.coarse[chosen & rows]).min() > (
            sign * index.coarse[~chosen & rows & ~index.is_valid]
        ).max()


def test_a_coarse_encoder_leaves_a_fold_for_honest_routing():
    index = scored_index(1.0)
    assert set(index.folds[coarse_rows(index, TrainConfig())]) == {-1, 1, 2}
    paper = coarse_rows(index, load_settings("train", TrainConfig, ["preset=paper"]))
    assert paper.tolist() == (~index.humanized).tolist()
