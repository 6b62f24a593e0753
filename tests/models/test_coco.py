import shutil
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from hidetect.errors import HidetectError
from hidetect.models import openvino_runtime
from hidetect.models.batching import pad
from hidetect.models.blueprint import Blueprint, load_network
from hidetect.models.coco import CocoSpec, CocoStage
from hidetect.models.coco_network import WIDTH, CocoNetwork
from hidetect.models.entities import DEFAULT_ENTITY_MODEL, mentions_of
from hidetect.models.hardware import Runtime
from samples import machine_text, plain_text

TEXTS = [plain_text(1, 90), machine_text(2, 25), plain_text(3, 400), "The dog went to the shop.", "", "\x00😀"]
VARIANTS = pytest.mark.parametrize(("nodes", "lstm"), [("entities", True), ("entities", False), ("sentences", False)])


@pytest.fixture(scope="module")
def blueprint(tiny_encoder, tiny_tagger):
    return replace(Blueprint.of_pretrained(str(tiny_encoder), 200), coco=CocoSpec.of(str(tiny_tagger)))


@pytest.fixture(scope="module")
def folder(blueprint, tmp_path_factory):
    torch.manual_seed(0)
    blueprint.save(folder := tmp_path_factory.mktemp("coco"), blueprint.build().state_dict(), whole=True)
    return folder


@pytest.fixture(scope="module")
def rows(folder):
    return CocoStage(folder, Runtime("cpu", backend="torch")).tokenize(TEXTS)


@torch.no_grad()
def run(network, rows):
    return network.eval()(*map(torch.from_numpy, pad(rows, 1)))


@VARIANTS
def test_padding_and_batch_mates_change_no_score(blueprint, rows, nodes, lstm):
    network = CocoNetwork(blueprint.build().encoder, "tanh", nodes, lstm)
    together = run(network, rows)
    for place, row in enumerate(rows):
        for alone, batched in zip(run(network, [row]), together, strict=True):
            torch.testing.assert_close(alone[0], batched[place], atol=1e-5, rtol=0)


@VARIANTS
def test_a_text_without_a_graph_is_scored_by_the_encoder_alone(blueprint, rows, nodes, lstm):
    embeddings, logits = run(CocoNetwork(blueprint.build().encoder, "tanh", nodes, lstm), rows)
    assert embeddings[:, -WIDTH:].any(1).tolist() == [True, True, True, False, False, False]
    assert logits.isfinite().all()


def test_sentences_without_entities_are_a_graph_only_where_they_are_the_nodes(blueprint, rows):
    row = rows[0] * [1, 1, 0, 0]
    for nodes in ("entities", "sentences"):
        embeddings, _ = run(CocoNetwork(blueprint.build().encoder, "tanh", nodes, lstm=True), [row])
        assert embeddings[0, -WIDTH:].any() == (nodes == "sentences")


def test_a_tagger_in_a_folder_is_saved_without_what_lies_beside_it(tiny_tagger, tmp_path):
    source = shutil.copytree(tiny_tagger, tmp_path / "tagger")
    (source / "optimizer.pt").write_text("notes")
    CocoSpec.of(str(source)).write(tmp_path / "stage")
    assert {file.name for file in (tmp_path / "stage/entities").iterdir()} == {"config.json", "model.safetensors"}


def test_a_name_that_opens_a_sentence_starts_at_its_first_letter():
    """Some tokenizers count the space before a word as part of it."""
    encoding = SimpleNamespace(word_ids=[None, 0, 1, 1, 2], offsets=[(0, 0), (0, 3), (3, 7), (7, 9), (9, 13)])
    assert mentions_of("Go. Paris won", encoding, ["B-LOC", "O", "B-LOC", "O", "O"]) == [(4, 9)]


def test_the_coherence_encoder_is_the_posters(blueprint):
    """Node by node, for the sentences (A, B), () and (B)."""
    encoder = CocoNetwork(blueprint.build().encoder, "tanh", "entities", lstm=False).coherence
    marks = torch.tensor([[0, 0, 0], [1, 1, 1], [1, 1, 1], [1, 0, 0], [1, 2, 2], [2, 0, 0], [3, 3, 2]])
    hidden = torch.randn(len(marks), 32)
    nodes = [encoder.project(hidden[tokens].mean(0)) for tokens in ([1, 2], [4], [6])]
    total = 0
    for gcn, near in ((encoder.inner, [[0, 1], [0, 1], [2]]), (encoder.inter, [[0], [1, 2], [1, 2]])):
        state = nodes
        for layer in (gcn.first, gcn.second):
            state = [layer(sum(state[j] / (len(own) * len(near[j])) ** 0.5 for j in own)).tanh() for own in near]
        total += sum(state)
    torch.testing.assert_close(encoder(hidden[None], marks[None])[0], total / 3)


def test_openvino_runs_the_whole_network(folder, rows):
    forward = openvino_runtime.load_openvino(folder, load_network, Runtime())
    ((embeddings, logits),) = forward([pad(rows, 1)])
    for found, expected in zip((embeddings, logits), run(load_network(folder), rows), strict=True):
        np.testing.assert_allclose(found, expected.numpy(), atol=0.03)


def test_a_model_that_tags_no_entities_is_refused(tiny_encoder):
    with pytest.raises(HidetectError, match="does not tag entities"):
        CocoSpec.of(str(tiny_encoder))


def test_the_default_model_finds_whole_names():
    texts = ["The European Space Agency tests engines in Lampoldshausen, near Heilbronn.", "it rains.", ""]
    found = CocoSpec.of(DEFAULT_ENTITY_MODEL).finder(Runtime("cpu", backend="torch"))(texts)
    names = [[text[start:end] for start, end in own] for text, own in zip(texts, found, strict=True)]
    assert names == [["European Space Agency", "Lampoldshausen", "Heilbronn"], [], []]
