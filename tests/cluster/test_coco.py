import json
import shutil

import pyarrow.parquet as pq
import pytest
from lxml import html

from hidetect import Detector
from hidetect.cli.main import main
from hidetect.cli.overrides import load_settings
from hidetect.detection.saved import SavedDetector
from hidetect.training.config import TrainConfig
from samples import labelled_rows, machine_text, plain_text

TEXTS = [plain_text(900), machine_text(900), plain_text(901, 400)]


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    file = tmp_path_factory.mktemp("corpus") / "corpus.jsonl"
    file.write_text("".join(json.dumps(row) + "\n" for row in labelled_rows(120)))
    return file


@pytest.fixture(scope="module")
def coco(ray_cluster, corpus, tiny_encoder, tiny_tagger, tmp_path_factory):
    folder = tmp_path_factory.mktemp("coco")
    tagger = shutil.copytree(tiny_tagger, folder / "tagger")
    small = [f"encoder={tiny_encoder}", f"coco.entities={tagger}", "coarse.lr=3e-3", "coarse.max_steps=60"]
    with pytest.raises(SystemExit) as ended:
        main(["train", str(corpus), str(folder / "out"), "preset=coco", *small, "checkpoint_seconds=1"])
    assert ended.value.code == 0
    shutil.rmtree(tagger)  # the detector must hold its own copy
    return folder / "out"


def test_it_learns_and_a_scan_agrees_with_the_library(run_cli, coco, tmp_path):
    assert SavedDetector.open(coco).stage_kind("coarse") == "coco"
    assert "contrast" in (coco / "logs/coarse/log.jsonl").read_text()
    results = Detector.load(coco).detect(TEXTS)
    assert [result.verdict for result in results] == ["human", "ai", "human"]
    (tmp_path / "dump.jsonl").write_text("".join(json.dumps({"text": text}) + "\n" for text in TEXTS))
    assert run_cli("scan", tmp_path / "dump.jsonl", tmp_path / "scan", "--model", coco).code == 0
    scores = pq.read_table(tmp_path / "scan/results")["score"].to_pylist()
    assert scores == pytest.approx([result.score for result in results], abs=0.01)


def test_it_can_be_copied_whole_and_patched(run_cli, coco, corpus, tiny_encoder, tmp_path):
    assert run_cli("download", tmp_path / "copy", "--model", coco).code == 0
    done = run_cli("train", corpus, tmp_path / "patched", f"patch={tmp_path / 'copy'}", f"encoder={tiny_encoder}")
    assert done.code == 0, done.err
    patched = Detector.load(tmp_path / "patched")
    assert [stage.kind for stage in patched.saved.stages.values()] == ["coco", "encoder"]
    assert [result.verdict for result in patched.detect(TEXTS[:2])] == ["human", "ai"]


def test_settings_that_would_do_nothing_are_refused(run_cli, coco, corpus, tmp_path):
    for settings, hint in (
        ([f"init={coco}"], "Add preset=coco"),
        (["coco.beta=2"], "need a CoCo stage"),
        (["preset=coco", "subdivision.kind=coco"], "Add only=null"),
    ):
        assert hint in run_cli("train", corpus, tmp_path / "out", *settings).err


def test_detect_draws_the_graph_and_overwrites_no_other_file(run_cli, coco, tmp_path):
    essay, page = tmp_path / "<b>essay.txt", tmp_path / "graph.html"
    essay.write_text(f"{TEXTS[0]} <script>alert(1)</script>")
    for _ in range(2):
        assert run_cli("detect", essay, "--model", coco, "--graph", page).code == 0
    drawn = html.parse(page)
    assert drawn.xpath("//rect")
    assert not drawn.xpath("//script | //h2/b")
    page.write_text("<p>An essay</p>")
    for kept in (page, essay):
        before = kept.read_text()
        assert "needs a new .html file" in run_cli("detect", "--model", coco, "--graph", kept, essay).err
        assert kept.read_text() == before


def test_any_detector_can_draw_a_graph_of_real_names(run_cli, tiny_detector, tmp_path):
    text = "Airbus builds wings in Wales. It rains there. Airbus then flies them to Toulouse."
    assert run_cli("detect", "-", "--model", tiny_detector, "--graph", tmp_path / "g.html", input=text).code == 0
    drawn = html.parse(tmp_path / "g.html")
    assert drawn.xpath("//rect/following-sibling::text[1]/text()") == ["Airbus", "Wales", "Airbus", "Toulouse"]
    assert drawn.xpath("//path/@class") == ["inner", "inner", "inter"]


def test_each_rung_of_the_ladder_adds_one_part():
    rungs = ("plain", "sentences", "graph", "lstm", "scl", "icl")
    configs = [load_settings("train", TrainConfig, ["preset=coco", f"rung={rung}"]) for rung in rungs]
    assert [config.coarse.kind for config in configs] == ["encoder"] + ["coco"] * 5
    assert [(config.coco.nodes, config.coco.lstm, config.coco.contrast) for config in configs[1:]] == [
        ("sentences", False, "none"),
        ("entities", False, "none"),
        ("entities", True, "none"),
        ("entities", True, "scl"),
        ("entities", True, "icl"),
    ]
    assert configs[-1] == load_settings("train", TrainConfig, ["preset=coco"])
