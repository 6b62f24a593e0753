from collections import Counter

import pyarrow.parquet as pq
import pytest

from hidetect.corpora.levels import level_of
from hidetect.corpora.read import CorpusConfig
from hidetect.corpora.row import Row
from hidetect.corpora.table import rows_to_table
from hidetect.errors import HidetectError


def test_columns_and_labels_can_be_mapped(write, rows_of):
    path = write("essays.csv", "Key;Body;Class\n007;One;0.0\n8;Two;1\n9;Three;GPT-3.5\n10; ;1\n11;Four;Human\n")
    rows = rows_of(
        path,
        columns={"id": "key", "text": "body", "label": "class"},
        labels={0: "ai", 1: "human", "gpt_3_5": "skip"},
    )
    assert rows == [
        Row("007", "One", "ai", "007", source="essays"),
        Row("8", "Two", "human", "8", source="essays"),
        Row("11", "Four", "human", "11", source="essays"),
    ]


@pytest.mark.parametrize(
    ("row", "settings", "message"),
    [
        ({"text": "x", "label": 1}, {}, r"a.jsonl:1: Unknown label '1'\. Set corpus.labels.1="),
        ({"text": "x", "label": True}, {}, "corpus.labels.true="),
        ({"text": "x", "label": -1}, {"labels": {1: "ai"}}, "Unknown label '-1'"),
        ({"text": "x", "label": None}, {}, "label is empty"),
        ({"text": "x", "kind": "ai"}, {}, "corpus.columns.label to one of: 'text', 'kind'"),
        ({"body": "x", "label": "ai"}, {}, "corpus.columns.text to one of: 'body'"),
        ({"text": ["x"], "label": "ai"}, {}, "of type list"),
        ({"text": "x", "label": "ai"}, {"columns": {"group": "prompt"}}, "No column 'prompt'"),
        ({"text": "x", "label": "ai", "split": "fold1"}, {}, "Unknown split 'fold1'"),
        ({"text": "x", "label": "ai"}, {"format": "raid"}, "Not a record of raid"),
        ([], {}, "a.jsonl:1: A record must be an object"),
    ],
)
def test_a_bad_row_names_its_place_and_the_fix(write, rows_of, row, settings, message):
    with pytest.raises(HidetectError, match=message):
        rows_of(write("a.jsonl", [row]), **settings)


@pytest.mark.parametrize(
    "settings",
    [
        {"format": "x"},
        {"columns": {"body": "text"}},
        {"labels": {"a": "robot"}},
        {"levels": {"a": "x"}},
        {"limit": 0},
    ],
)
def test_bad_settings(settings):
    with pytest.raises(HidetectError, match=f"corpus.{next(iter(settings))}"):
        CorpusConfig(**settings)


def test_folders_and_file_names_give_labels(write, rows_of, tmp_path, capsys):
    for name in ("human/a.txt", "essays/AI/b.md", "README.md", "human/README.md", "loose.txt"):
        write(name, "Words.")
    write("machine.jsonl", [{"text": "Words."}])
    assert {row.id: row.label for row in rows_of(tmp_path)} == {
        "essays/AI/b.md": "ai",
        "human/a.txt": "human",
        "machine.jsonl:1": "ai",
    }
    assert "loose.txt" in capsys.readouterr().err
    write("claude/c.txt", "Words.")
    with pytest.raises(HidetectError, match=r"corpus\.labels\.claude="):
        rows_of(tmp_path)


def test_file_names_give_splits_only_beside_a_train_file(write, rows_of, tmp_path):
    row = {"id": 1, "text": "x", "label": "ai"}
    write("gpt2_test.jsonl", [row])
    assert [row.split for row in rows_of(tmp_path)] == [None]
    write("gpt2_train.jsonl", [row])
    test, train = rows_of(tmp_path)
    assert (test.split, train.split) == ("test", "train")
    assert test.group != train.group
    assert [row.split for row in rows_of(tmp_path, columns={"split": None})] == [None, None]


def test_attacks_are_kept_and_given_a_level(write, rows_of):
    attacks = ["none", "homoglyph", "adversarial_paraphrase:mage", "ours"]
    path = write("a.jsonl", [{"text": "x", "label": "ai", "attack": attack} for attack in attacks])
    assert [(row.attack, row.method, row.level) for row in rows_of(path, levels={"ours": "word"})] == [
        (None, None, None),
        ("homoglyph", "homoglyph", "character"),
        ("adversarial_paraphrase:mage", "adversarial_paraphrase", "paragraph"),
        ("ours", "ours", "word"),
    ]


def test_levels_of_raids_attacks_and_of_hybrids():
    expected = {
        "character": ["homoglyph", "whitespace", "upper_lower", "zero_width_space"],
        "word": ["number", "article_deletion", "perplexity_misspelling", "synonym", "alternative_spelling"],
        "paragraph": ["paraphrase", "insert_paragraphs", "dipper+typos"],
    }
    for level, attacks in expected.items():
        assert [level_of(attack) for attack in attacks] == [level] * len(attacks)


def test_written_rows_read_back_unchanged(rows_of, tmp_path):
    rows = [
        Row("a", "One", "human", "g", source="s"),
        Row("a#x", "Two", "ai", "g", "test", "reorder", "sentence", "dipper", "news", "gpt2", "s"),
    ]
    pq.write_table(rows_to_table(rows), tmp_path / "rows.parquet")
    assert rows_of(tmp_path) == rows


def test_a_limit_draws_whole_groups_whatever_the_files(write, rows_of, tmp_path):
    rows = [{"id": n, "text": "x", "label": "ai", "group": n % 100} for n in range(400)]
    write("parts/a.jsonl", rows[:150])
    write("parts/b.jsonl", rows[150:])
    sample = rows_of(tmp_path / "parts", limit=50)
    assert len(sample) == 52
    assert set(Counter(row.group for row in sample).values()) == {4}
    whole = write("whole.jsonl", rows)
    assert [row.id for row in rows_of(whole, limit=50)] == [row.id for row in sample]
    assert [row.id for row in rows_of(whole, limit=50, seed=1)] != [row.id for row in sample]


def test_hugging_face_data_sets(write, rows_of, tmp_path, monkeypatch):
    datasets = pytest.importorskip("datasets")
    monkeypatch.setattr(datasets.config, "HF_DATASETS_CACHE", tmp_path / "cache")
    card = """---
configs:
- config_name: small
  data_files:
  - {split: train, path: data/a.jsonl}
  - {split: validation, path: data/b.jsonl}
---
"""
    write("set/README.md", card)
    for name in "abc":
        write(f"set/data/{name}.jsonl", [{"text": name, "label": "ai"}])
    expected = {"a": "train", "b": "valid"}
    assert {row.text: row.split for row in rows_of(f"hf:{tmp_path}/set:small")} == expected
    with pytest.raises(HidetectError, match=r"Cannot open the data set.*small"):
        rows_of(f"hf:{tmp_path}/set:large")

    splits = {split: datasets.Dataset.from_list([{"text": text, "label": "ai"}]) for text, split in expected.items()}
    datasets.DatasetDict(splits).save_to_disk(tmp_path / "saved")
    assert {row.text: row.split for row in rows_of(tmp_path / "saved")} == expected
