import re

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hidetect.text.coherence import MOST_NODES, MOST_SENTENCES, Graph

TEXT = "Oslo and Bergen trade with Leith. It often rains. BERGEN sends fish to Oslo, and Oslo pays. Ships reach Bergen."


def graph_of(text, names="oslo|bergen|leith"):
    return Graph.of(text, [found.span() for found in re.finditer(names, text, re.I)])


def test_a_worked_example():
    graph = graph_of(TEXT)
    nodes = [(node.sentence, node.entity, [TEXT[slice(*at)] for at in node.mentions]) for node in graph.nodes]
    assert nodes == [
        (1, 1, ["Oslo"]),
        (1, 2, ["Bergen"]),
        (1, 3, ["Leith"]),
        (3, 2, ["BERGEN"]),
        (3, 1, ["Oslo", "Oslo"]),
        (4, 2, ["Bergen"]),
    ]
    assert graph.edges() == {"inner": [(0, 1), (1, 2), (3, 4)], "inter": [(0, 4), (1, 3), (1, 5), (3, 5)]}


def test_tokens_bear_their_sentence_node_and_entity():
    words = [" and", " Bergen", " rains", " BER", "GEN"]
    offsets = [(0, 0), *((TEXT.index(word), TEXT.index(word) + len(word)) for word in words)]
    marks = graph_of(TEXT).marks(np.array(offsets))
    assert marks.tolist() == [[0, 0, 0], [1, 0, 0], [1, 2, 2], [2, 0, 0], [3, 4, 2], [3, 4, 2]]


def test_one_sentence_or_no_entity_gives_no_graph():
    for text in ("Oslo trades with Bergen.", "It rains. It pours.", ""):
        graph = graph_of(text)
        assert (graph.nodes, graph.edges()) == ([], {"inner": [], "inter": []})
        assert not graph.marks(np.array([(0, 0), (0, len(text))]))[:, 1:].any()


def test_a_long_text_is_cut_at_either_limit():
    assert len(graph_of("We sail to Oslo. " * 100).nodes) == MOST_SENTENCES
    crowded = "We meet " + " and ".join(f"N{number}" for number in range(400)) + " there. Then we leave."
    assert len(graph_of(crowded, r"N\d+").nodes) == MOST_NODES


@given(st.lists(st.sampled_from(["Oslo", "bergen", "Leith", "and", "Ships sail.", "Why?", "\n\n", "é😀"])))
def test_edges_stay_within_or_across_sentences(words):
    graph = graph_of(" ".join(words))
    edges = {name: [(graph.nodes[a], graph.nodes[b]) for a, b in pairs] for name, pairs in graph.edges().items()}
    assert all(a.sentence == b.sentence and a.entity != b.entity for a, b in edges["inner"])
    assert all(a.sentence < b.sentence and a.entity == b.entity for a, b in edges["inter"])
    assert len(edges["inner"]) == len(graph.nodes) - len({node.sentence for node in graph.nodes})
