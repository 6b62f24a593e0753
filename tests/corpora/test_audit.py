import json
import random

import pytest

from hidetect.corpora.cues import CUES
from hidetect.text.normalize import canonical

WORDS = [f"word{number}" for number in range(300)]


def text(seed, words=60):
    dice = random.Random(seed)
    return "The " + " ".join(dice.choices(WORDS, k=words + dice.randrange(20))) + "."


def rows(label, count=100, start=0, change=str, words=60, **columns):
    return [
        {"text": change(text(f"{label}{n}", words)), "label": label, **columns} for n in range(start, start + count)
    ]


@pytest.fixture
def audit(run_cli):
    def audit(path, *overrides):
        result = run_cli("audit", str(path), "--json", *overrides)
        assert result.code == 0, result.err
        return json.loads(result.out)

    return audit


def cues(report):
    return {(found["cue"], found["source"]): (found["human"], found["ai"]) for found in report["formatting"]}


def test_a_fair_corpus_has_no_findings(write, audit):
    report = audit(write("a.jsonl", rows("human") + rows("ai", 300)))
    assert report.pop("classes")["ai"]["rows"] == 300
    assert report.pop("duplicates") == {"copies": 0, "both_labels": 0}
    assert not any(report.values())


def test_planted_shortcuts_are_found(write, audit, run_cli):
    human = rows("human", change=lambda text: text[:-1] + " , and", source="paired", domain="news")
    ai = rows("ai", change=lambda text: f"Delve\n{text}", words=90, source="paired", domain="news")
    chat = rows("ai", start=100, change=lambda text: f"**Sure** {text}", source="chat\x1b[2J", domain="chat")
    path = write("a.jsonl", human + ai + chat)
    report = audit(path)

    assert cues(report)["line breaks", "paired"] == cues(report)["Markdown", "chat\x1b[2J"] == (0, 1)
    assert cues(report)["space before punctuation", None] == cues(report)["cut mid-sentence", None] == (1, 0)
    assert {found["source"]: found["auroc"] for found in report["length"]}["paired"] == 1
    assert report["registers"]["lopsided"] == [{"name": "chat", "human": 0, "ai": 100}]
    assert report["sources"]["accuracy"] == 0.75
    delve = next(found for found in report["tokens"] if found["token"] == "delve")
    assert (delve["label"], delve["productivity"], delve["coverage"]) == ("ai", 1, pytest.approx(1 / 3))

    printed = run_cli("audit", str(path)).out
    assert all(part in printed for part in ("line breaks", "only ai: chat 100", "delve", r"chat\x1b[2J"))
    assert "\x1b" not in printed


def test_duplicates_repeats_and_leaks(write, audit):
    train = rows("human", 10, split="train", group="g") + rows("ai", 10, split="train")
    copy = {**train[0], "text": train[0]["text"].replace(" ", "  "), "label": "ai", "split": "test"}
    longer = rows("human", 5, change=lambda text: f"{text} More.", split="test")
    report = audit(write("a.jsonl", [*train, copy, *longer]))
    assert report["duplicates"] == {"copies": 1, "both_labels": 1}
    assert report["leaks"] == {"groups": 1, "texts": 1, "openings": 5}
    assert report["repeats"] == [{"source": None, "label": "human", "texts": 15, "openings": 10}]


def test_one_class_is_reported_and_not_compared(write, run_cli):
    result = run_cli("audit", str(write("a.jsonl", rows("human", 3))))
    assert (result.code, "There is no ai text" in result.out, "Tokens" in result.out) == (0, True, False)


def test_the_fix_that_an_error_names_works(write, run_cli, audit):
    path = write("a.csv", "body,label,split\nOne.,0,x\nTwo.,GPT-3.5,x\n")
    overrides = []
    for fix in (
        "corpus.columns.text=body",
        "corpus.labels.0=human",
        "corpus.columns.split=null",
        "corpus.labels.gpt_3_5=ai",
    ):
        result = run_cli("audit", str(path), *overrides)
        assert result.code == 1
        assert fix.partition("=")[0] in result.err
        overrides.append(fix)
    assert [side["rows"] for side in audit(path, *overrides)["classes"].values()] == [1, 1]


def test_the_shortcuts_of_hc3(shared, audit):
    found = cues(audit(shared / "corpora/open/hc3.parquet", "corpus.limit=1500"))
    assert found["space before punctuation", None] == pytest.approx((0.98, 0), abs=0.03)
    assert found["literal \\n", None] == pytest.approx((0, 0.29), abs=0.08)
    assert found["line breaks", None] == pytest.approx((0, 0.49), abs=0.08)


def test_each_cue_says_truly_whether_canonical_text_drops_it():
    marked = " **it’s**  here , see https://example.com\\n\n- and so"
    assert all(cue.found_in(marked) for cue in CUES)
    assert [not cue.found_in(canonical(marked)) for cue in CUES] == [cue.normalised for cue in CUES]
