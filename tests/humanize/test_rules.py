import re
import unicodedata
from collections import Counter

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from hidetect.humanize import lexicon
from hidetect.humanize.dice import Dice
from hidetect.humanize.humanizer import HumanizeConfig, Humanizer
from hidetect.humanize.registry import SETS

PROSE = (
    "The committee analyzed 120 reports in 2019, and it found that people favor a simple color scheme. "
    "Many teams don't agree. They believe the results depend on context!\n\n"
    "However, the data suggests otherwise."
)
NON_LATIN = "Это первое предложение. А вот второе!\n这是一个句子。还有一个。 مرحبا بالعالم"
PARTS = [*PROSE.split(" "), *NON_LATIN.split(" "), "Straße", "İ", "café", "007", "\n", "\r\n", "\t", "", "😀"]
TEXTS = st.one_of(st.text(max_size=40), st.lists(st.sampled_from(PARTS), max_size=40).map(" ".join))


def attack(name, text, rate=None, seed=0):
    config = HumanizeConfig(methods=name, seed=seed, rates={} if rate is None else {name: rate})
    return Humanizer(config).rewrite(name, [text], ["id"])[0]


def within(short, long):
    rest = iter(long)
    return all(item in rest for item in short)


def same_without(pattern):
    return lambda old, new: re.sub(pattern, "", old) == re.sub(pattern, "", new)


def word_by_word(holds):
    """Only words of Latin letters change, and each that does obeys `holds`."""

    def contract(old, new):
        pairs = zip(re.findall("[A-Za-z]+", old), re.findall("[A-Za-z]+", new), strict=True)
        return same_without("[A-Za-z]")(old, new) and all(a == b or holds(a, b) for a, b in pairs)

    return contract


def typo(holds):
    return word_by_word(lambda a, b: (a[0], a[-1]) == (b[0], b[-1]) and holds(a, b))


def differences(old, new):
    return sum(a != b for a, b in zip(old, new, strict=True))


def fewer_spaces(old, new):
    return same_without(" ")(old, new) and 0 <= len(old) - len(new) <= 10


def ink(text):
    return "".join(text.split())


CONTRACTS = {
    "delete_spaces": fewer_spaces,
    "merge_words": lambda a, b: fewer_spaces(a, b) and a.count(". ") == b.count(". "),
    "add_spaces": lambda a, b: fewer_spaces(b, a),
    "capitalization": lambda a, b: len(a) == len(b) and a.casefold() == b.casefold(),
    "delete_punctuation": lambda a, b: (
        within(b, a) and all(unicodedata.category(mark)[0] == "P" for mark in Counter(a) - Counter(b))
    ),
    "homoglyphs": lambda a, b: all(x == y or y in lexicon.look_alikes()[x] for x, y in zip(a, b, strict=True)),
    "format_characters": lambda a, b: within(a, b) and same_without("[\u200b\v]")(a, b),
    "keyboard_typos": typo(lambda a, b: differences(a, b) == 1),
    "swap_characters": typo(lambda a, b: sorted(a) == sorted(b) and differences(a, b) == 2),
    "insert_characters": typo(lambda a, b: len(b) == len(a) + 1 and within(a, b)),
    "delete_characters": typo(lambda a, b: len(b) == len(a) - 1 and within(b, a)),
    "misspellings": word_by_word(lambda a, b: b.lower() in map(str.lower, lexicon.misspellings()[a.lower()])),
    "british_spelling": word_by_word(lambda a, b: b.lower() in lexicon.british_spellings()[a.lower()]),
    "insert_adverbs": lambda a, b: (
        within(a, b) and set(Counter(b.split()) - Counter(a.split())) <= set(lexicon.adverbs())
    ),
    "change_numbers": lambda a, b: re.sub("[0-9]", "0", a) == re.sub("[0-9]", "0", b),
    "delete_articles": lambda a, b: (
        within(b, a) and set(Counter(a.split()) - Counter(b.split())) <= {"the", "The", "a", "an", "An"}
    ),
    "irrelevant_sentences": lambda a, b: within(a, b) and b.count(".") - a.count(".") <= 3,
    "repeat_sentences": lambda a, b: within(a, b) and set(ink(a)) == set(ink(b)) and len(b) <= 2 * len(a) + 3,
    "reorder": lambda a, b: Counter(ink(a)) == Counter(ink(b)),
    "paragraph_breaks": lambda a, b: ink(a) == ink(b) and b.count("\n") >= a.count("\n"),
}


@pytest.mark.parametrize("name", SETS["rules"])
@settings(max_examples=40, deadline=None)
@given(text=TEXTS, seed=st.integers(0, 2**32))
@example(text="", seed=0)
@example(text="Word", seed=0)
@example(text=NON_LATIN, seed=0)
def test_a_rule_keeps_its_contract(name, text, seed):
    result = attack(name, text, seed=seed)
    assert CONTRACTS[name](text, result)
    assert result == attack(name, text, seed=seed)
    assert bool(result.strip()) <= bool(text.strip())


@pytest.mark.parametrize("name", SETS["rules"])
def test_a_rule_keeps_its_contract_on_very_long_text(name):
    text = f"{PROSE} " * 1000 + "x" * 50_000
    result = attack(name, text)
    assert result != text
    assert CONTRACTS[name](text, result)


@pytest.mark.parametrize("name", [name for name in SETS["rules"] if name != "reorder"])
def test_a_rate_of_zero_changes_nothing(name):
    assert attack(name, PROSE, 0) == PROSE


@pytest.mark.parametrize(
    ("name", "rate", "text", "expected"),
    [
        ("british_spelling", 1, "Color, COLORS and a TV program.", "Colour, COLOURS and a TV program."),
        ("delete_articles", 1, "The cat ate an egg, then vitamin A too.", "cat ate egg, then vitamin A too."),
        ("merge_words", 9, "One two, three four.", "Onetwo, threefour."),
        ("delete_spaces", 9, "One two, three four.", "Onetwo,threefour."),
        ("capitalization", 1, "One two", "one Two"),
        ("swap_characters", 1, "from a form", "form a from"),
        ("repeat_sentences", 2, "It rains.\nWe stay.", "It rains. It rains.\nWe stay. We stay."),
        ("paragraph_breaks", 1, "It rains. We stay.", "It rains.\n\nWe stay."),
        ("format_characters", 1, "It is. We go.", "I\u200bt i\u200bs.\v W\u200be g\u200bo."),
        ("reorder", None, "It rains. We stay.\nThey go.", "They go. We stay.\nIt rains."),
        ("reorder", None, "It rains. We stay.", "We stay. It rains."),
    ],
)
def test_examples(name, rate, text, expected):
    assert attack(name, text, rate) == expected


def test_adverbs_go_before_verbs_and_not_before_nouns_or_auxiliaries():
    result = attack("insert_adverbs", "They believe that the run was long.", 1)
    assert re.fullmatch(r"They \w+ly believe that the run was long\.", result)


def test_keyboard_typos_hit_the_keys_around():
    typed = attack("keyboard_typos", "assa " * 200, 1)
    assert set(typed) - set("s ") == set("weadzx")


def test_a_share_is_exact_and_spread_over_the_text():
    words = attack("delete_characters", " ".join(["word"] * 1000), 0.3).split()
    assert sum(word != "word" for word in words) == 300
    assert 120 < sum(word != "word" for word in words[:500]) < 180


def test_each_text_draws_its_rate_from_the_range():
    text = "a b " * 50
    assert {len(text) - len(attack("delete_spaces", text, [2, 4], seed)) for seed in range(40)} == {2, 3, 4}


def test_samples_are_uniform():
    drawn = Counter(tuple(Dice(seed).sample("abc", 2)) for seed in range(3000))
    assert len(drawn) == 6
    assert all(420 < count < 580 for count in drawn.values())
