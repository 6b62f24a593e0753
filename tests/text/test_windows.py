from itertools import pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidetect.text.language import obstacle
from hidetect.text.sentences import split_sentences
from hidetect.text.windows import window_bounds
from samples import plain_text

PROSE_LIKE = st.lists(st.sampled_from(["Word", "go", " ", " ", ". ", "\n\n", '"', "😀", "字", "x" * 150]), max_size=300)


@given(st.text() | PROSE_LIKE.map("".join))
def test_sentences_join_up_to_their_text(text):
    assert "".join(split_sentences(text)) == text


def test_a_long_text_is_split_as_its_sentences_are():
    sentences = [f"Sentence number {number} ends here. " for number in range(3000)]
    assert split_sentences("".join(sentences)) == sentences


@given(PROSE_LIKE.map("".join).filter(bool))
def test_windows_cover_any_text_in_bounded_pieces(text):
    bounds = window_bounds(text, 200)
    assert (bounds[0], bounds[-1]) == (0, len(text))
    assert all(0 < end - start <= 1.4 * 200 + 1 for start, end in pairwise(bounds))


def test_windows_end_where_sentences_do():
    text = plain_text(0, 2000)
    assert {text[bound - 2 : bound] for bound in window_bounds(text, 1000)[1:-1]} == {". "}


@pytest.mark.parametrize(
    ("passage", "expected"),
    [
        (plain_text(0), None),
        (
            "Randomised trial comparing oral versus intravenous antibiotics among elderly hospital patients.",
            None,
        ),
        ("Der Zug kam heute wieder zu spät, und niemand wusste genau, warum das so war.", "not_english"),
        ("De trein was vandaag weer te laat, of misschien was hij er helemaal niet.", "not_english"),
        ("今日は電車がまた遅れて、誰もその理由を知りませんでした。", "not_english"),
        ("for (int i = 0; i < n; i++) { total += values[i] * weights[i]; } return total;", "not_prose"),
        ("def area(self, shape): width, height = self.size(shape) return width * height", "not_prose"),
        ("2019 14.2 13.9 88 2020 15.1 14.0 91 2021 16.3 14.8 95 total 45.6", "not_prose"),
    ],
)
def test_only_english_prose_can_be_judged(passage, expected):
    assert obstacle(passage) == expected
