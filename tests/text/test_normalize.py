import textwrap
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidetect.text.normalize import canonical, source_offsets
from samples import plain_text

MARKED_UP = st.lists(
    st.sampled_from([*" \n\t*_`#->|\"'.,()[]\\&;1aBé—“\u200b\ud800😀", "word", "n't", "\\n", "&amp;", "](x)"])
).map("".join)
ANY_TEXT = st.text(st.characters(exclude_categories=())) | MARKED_UP


@pytest.mark.parametrize(
    ("given_text", "expected"),
    [
        ("Тhе саt sаt on the Ϻat", "The cat sat on the Mat"),
        ("nai\u0308ve café, Łódź", "naive cafe, Lodz"),
        ("ｆｕｌｌ 𝐛𝐨𝐥𝐝 ﬁne", "full bold fine"),
        ("in\u200bvis\u00adible\x0b end\ufeff", "invisible end"),
        ("“It’s fine” … really", '"It\'s fine"... really'),
        ("one\\ntwo\r\n\r\nthree\u00a0four", "one two three four"),
        (
            "## Title\n\n- **bold** and _light_\n> `code`\n---\n[link](http://x.y)",
            "Title bold and light code link",
        ),
        ("Steps:\n1. Mix.\n2) Bake.", "Steps: Mix. Bake."),
        ('It does n\'t ( really ) work , " they " said .', 'It doesn\'t (really) work, "they" said.'),
        ("The end.Next one", "The end. Next one"),
        ("well-\nknown, then—at last - done 🎉", "well-known, then at last done"),
        ("snake_case costs 3.5 in C# at -4", "snake_case costs 3.5 in C# at -4"),
        ("Привет, как дела сегодня?", "Привет, как дела сегодня?"),
    ],
)
def test_canonical_forms(given_text, expected):
    assert canonical(given_text) == expected


@given(ANY_TEXT)
def test_canonical_text_is_one_encodable_line(text):
    result = canonical(text)
    assert result == " ".join(result.split())
    assert result.encode().decode() == result


@given(st.integers(0, 1000), st.integers(15, 90))
def test_wrapping_and_markdown_change_nothing(seed, width):
    text, random = plain_text(seed).replace(" the ", " the well-known "), Random(seed)
    marked = " ".join(random.choice(["{}", "{}", "**{}**", "_{}_", "`{}`"]).format(w) for w in text.split())
    assert canonical(textwrap.fill(text, width, break_long_words=False)) == text
    assert canonical("# " + marked) == text


@given(ANY_TEXT)
def test_offsets_rise_and_stay_inside_the_text(text):
    offsets = source_offsets(text, range(len(canonical(text)) + 1))
    assert offsets == sorted(offsets)
    assert 0 <= offsets[0] <= offsets[-1] <= len(text)


@given(st.lists(st.sampled_from(["😀 ", "**Bóld** ", "\n\n- ", "a\u200bb  ", "[x](y) ", "ﬁne\\n", "it 's "])))
def test_an_offset_finds_its_word_behind_any_markup(pieces):
    text = "Start " + "".join(pieces) + "so target end"
    [offset] = source_offsets(text, [canonical(text).index("target")])
    assert text[offset:] == "target end"
