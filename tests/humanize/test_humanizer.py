import pickle
import subprocess
import sys
from collections import Counter
from dataclasses import replace

import pytest

from hidetect.corpora.row import Row
from hidetect.errors import HidetectError
from hidetect.humanize.checkpoints import DIPPER
from hidetect.humanize.humanizer import HumanizeConfig, Humanizer
from hidetect.humanize.registry import METHODS, SETS, level_of, select

TEXT = "The team analyzed 12 reports, and found that people favor a simple design. Others disagree. We wait."
AI = Row("a", TEXT, "ai", "group", split="test", domain="news", generator="model", source="file")
HUMAN = replace(AI, id="h", label="human")


def variants(rows, **settings):
    return Humanizer(HumanizeConfig(**settings)).variants(rows)


def test_the_sets_hold_the_papers_methods_level_by_level():
    assert Counter(map(level_of, SETS["paper"])) == {"character": 5, "word": 7, "sentence": 4, "paragraph": 3}
    assert len(select("all")) == 19 + 3 + 4
    assert select(["reorder", "rules", "reorder"]) == sorted(SETS["rules"])


def test_a_variant_keeps_all_of_its_parent_but_the_text():
    rows, counts = variants([AI])
    assert [row.method for row in rows] == sorted(SETS["rules"])
    for row in rows:
        method = row.method
        assert row == replace(AI, id=f"a#{method}", text=row.text, method=method, level=METHODS[method].level)
        assert row.text != TEXT
    assert counts == {f"made/{name}": 1 for name in SETS["rules"]}


def test_human_text_gets_only_accidents_and_stays_human():
    rows, _ = variants([HUMAN], methods=["rules", "add_spaces+misspellings", "add_spaces+reorder"])
    accidents = {name for name, method in METHODS.items() if method.accidental}
    assert {row.method for row in rows} == accidents | {"add_spaces+misspellings"}
    assert {row.label for row in rows} == {"human"}
    assert variants([HUMAN], human_text=False) == ([], {})


def test_per_text_samples_evenly_and_gives_the_rows_of_a_full_run():
    parents = [replace(AI, id=str(number)) for number in range(200)]
    names = ["add_spaces", "homoglyphs", "misspellings", "reorder"]
    rows, counts = variants(parents, methods=names, per_text=2)
    assert set(Counter(row.id.partition("#")[0] for row in rows).values()) == {2}
    assert all(75 < counts[f"made/{name}"] < 125 for name in names)
    assert set(rows) < set(variants(parents, methods=names)[0])


def test_rows_depend_on_the_seed_and_id_but_not_on_the_batch():
    parents = [AI, replace(AI, id="b"), HUMAN]
    together, _ = variants(parents)
    assert together == [row for parent in parents for row in variants([parent])[0]]
    assert together != variants(parents, seed=1)[0]
    assert len({row.text for row in together if row.method == "homoglyphs"}) == 2


def test_another_process_makes_the_same_rows_without_torch():
    script = (
        "import pickle, sys; from hidetect.humanize.humanizer import *;"
        "config, rows = pickle.load(sys.stdin.buffer);"
        "check_models(config); pickle.dump(Humanizer(config).variants(rows), sys.stdout.buffer);"
        "assert 'torch' not in sys.modules"
    )
    sent = pickle.dumps((HumanizeConfig(), [AI]))
    result = subprocess.run([sys.executable, "-c", script], input=sent, stdout=subprocess.PIPE, check=True)
    assert pickle.loads(result.stdout) == variants([AI])


def test_a_hybrid_is_its_parts_in_a_row_at_the_widest_level():
    parent = replace(AI, text="The color fades. We stay.")
    (row,), _ = variants([parent], methods="british_spelling+reorder+delete_spaces")
    assert (row.text, row.level) == ("Westay.Thecolourfades.", "paragraph")


def test_what_yields_no_row_is_counted():
    attacked = replace(AI, method="paraphrase", level="paragraph")
    rows, counts = variants([replace(AI, text="!"), attacked], methods="change_numbers,delete_punctuation")
    assert rows == []
    assert counts == {"unchanged/change_numbers": 1, "unchanged/delete_punctuation": 1, "skipped": 1}


def test_a_model_brings_its_own_prompt_unless_one_is_set():
    def prompt(role, **settings):
        return HumanizeConfig(methods="all", **settings).checkpoints()[role].prompt

    assert prompt("paraphrase", models={"paraphrase": DIPPER}).startswith("lexical = 60, order = 60")
    assert prompt("translate_out") == "{text}"
    assert prompt("translate_out", model_set="small") == "translate English to French: {text}"
    assert prompt("paraphrase", model_set="paper", prompts={"paraphrase": "Say {text}"}) == "Say {text}"


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"methods": "reorder+homoglyph"}, "Did you mean homoglyphs"),
        ({"methods": []}, "No method is named"),
        ({"methods": None}, "names no method"),
        ({"per_text": 0}, "would make nothing"),
        ({"rates": {"typos": 0.1}}, "Unknown method 'typos'"),
        ({"rates": {"misspellings": 30}}, "a share from 0 to 1"),
        ({"rates": {"misspellings": [0.4, 0.1]}}, "a range such as 0.1,0.4"),
        ({"rates": {"add_spaces": 0.5}}, "a whole number"),
        ({"rates": {"reorder": 1}}, "has no rate"),
        ({"model_set": "tiny"}, "Choose from: paper, standard, small"),
        ({"models": {"dipper": "name"}}, "Unknown role in models 'dipper'"),
        ({"prompts": {"paraphrase": "Rewrite it"}}, "holds {text}"),
        ({"prompts": {"paraphrase": "{text} {style}"}}, "no other field"),
        ({"prompts": {"paraphrase": ["Rewrite", " please: {text}"]}}, "Quote it twice"),
    ],
)
def test_bad_settings_are_refused(settings, message):
    with pytest.raises(HidetectError, match=message):
        HumanizeConfig(**settings)
