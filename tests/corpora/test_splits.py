import json
import pickle
from collections import Counter, defaultdict

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidetect.corpora.read import CorpusConfig, plan_corpus, read_rows
from hidetect.corpora.splits import SPLITS, SplitConfig
from hidetect.corpora.survey import survey
from hidetect.errors import HidetectError


def corpus(size, start=0, **columns):
    return [
        {"id": n, "text": f"text number {n}", "label": ("human", "ai")[n % 2], **columns}
        for n in range(start, start + size)
    ]


def surveyed(path, **settings):
    """The survey, and each row with its split."""
    config = CorpusConfig()
    shards = plan_corpus(str(path), config)
    found = survey(shards, config, SplitConfig(**settings))
    splitter = pickle.loads(pickle.dumps(found.splitter))
    return found, [(row, splitter.split_of(row)) for shard in shards for row in read_rows(shard, config)]


def test_shares_and_counts(write):
    found, rows = surveyed(write("a.jsonl", corpus(190) + corpus(10, 190, attack="typos")))
    assert found.counts == Counter((split, row.label) for row, split in rows)
    assert [found.counts[split, "ai"] for split in SPLITS] == [65, 10, 15, 10]
    assert found.sources["test", "a", "ai"] == 10
    assert found.humanized["ai"] == 5


def test_a_tiny_corpus_has_both_classes_in_every_split(write):
    found, _ = surveyed(write("a.jsonl", corpus(8)))
    assert found.counts == {(split, label): 1 for split in SPLITS for label in ("human", "ai")}


@given(
    st.lists(
        st.tuples(st.integers(0, 30), st.integers(0, 30), st.sampled_from([None, "train", "valid", "test"])),
        min_size=1,
        max_size=30,
    )
)
def test_no_text_copy_or_group_is_in_two_splits(tmp_path_factory, entries):
    forms = ["It's text {}", "**It’s**  text\n{}"]
    path = tmp_path_factory.mktemp("splits") / "a.jsonl"
    records = [
        {
            "text": forms[n % 2].format(text),
            "label": ("human", "ai")[text % 2],
            "group": group,
            "split": split,
        }
        for n, (text, group, split) in enumerate(entries)
    ]
    path.write_text("\n".join(map(json.dumps, records)))
    seen = defaultdict(set)
    for (text, group, stated), (_, split) in zip(entries, surveyed(path)[1], strict=True):
        seen["text", text].add(split)
        seen["group", group].add(split)
        assert stated != "test" or split == "test"
        assert stated != "valid" or split != "train"
    assert all(len(splits) == 1 for splits in seen.values())


def test_stated_splits_are_honoured_and_missing_ones_carved_from_train(write):
    _, rows = surveyed(write("a.jsonl", corpus(100, split="train") + corpus(20, 100, split="dev")))
    assert Counter((row.split, split) for row, split in rows) == {
        ("train", "train"): 90,
        ("train", "test"): 10,
        ("valid", "valid"): 10,
        ("valid", "calibration"): 10,
    }


def test_a_bulky_group_stays_in_train(write):
    path = write("a.jsonl", corpus(100, group="big") + [{**row, "group": row["id"] // 2} for row in corpus(16, 100)])
    for seed in range(5):
        assert {split for row, split in surveyed(path, seed=seed)[1] if row.group == "big"} == {"train"}


def test_held_out_sources_never_reach_train(write):
    path = write("a.jsonl", corpus(60, source="kept") + corpus(60, 60, source="apart"))
    _, rows = surveyed(path, holdout="apart")
    assert {split for row, split in rows if row.source == "apart"} == {"valid", "calibration", "test"}
    with pytest.raises(HidetectError, match=r"'typo'.*'kept', 'apart'"):
        surveyed(path, holdout=["typo"])


def test_splits_and_fingerprint_follow_the_content(write):
    rows = [{"text": row["text"], "label": row["label"]} for row in corpus(40)]

    def splits(name, rows, **settings):
        found, assigned = surveyed(write(name, rows), **settings)
        return found.fingerprint, {row.text: split for row, split in assigned}

    first = splits("a.jsonl", rows)
    assert splits("elsewhere/b.jsonl", rows) == first
    assert splits("a.jsonl", rows[::-1])[1] == first[1]
    assert splits("a.jsonl", rows, seed=1)[1] != first[1]
    assert splits("a.jsonl", [{**rows[0], "text": rows[0]["text"] + " "}, *rows[1:]])[0] != first[0]


def test_refusals(write):
    with pytest.raises(HidetectError, match="no labelled text"):
        surveyed(write("a.csv", "text,label\n"))
    with pytest.raises(HidetectError, match="under 1"):
        SplitConfig(valid=0.5, test=0.5)
