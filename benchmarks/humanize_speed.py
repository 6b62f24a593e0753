"""One core of hidetect against one of nlpaug, on the methods that both have.

    python benchmarks/humanize_speed.py CORPUS [--texts 2000] [--rounds 3]

Both sides are set to make as many edits, and the table shows how many words each changed. Time is CPU
time, the best of alternating rounds after a warm-up. hidetect's includes seeding each text and
building its row. nlpaug is in the `bench` extra. Its masked-LM augmenter is left out: it fails under
transformers 5.
"""

import argparse
import json
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import nlpaug.augmenter.char as char
import nlpaug.augmenter.sentence as sentence
import nlpaug.augmenter.word as word
from nlpaug.util.text.tokenizer import Tokenizer
from nltk.tokenize import PunktSentenceTokenizer

from hidetect.corpora.read import CorpusConfig, plan_corpus, read_rows
from hidetect.corpora.row import Row
from hidetect.humanize import lexicon
from hidetect.humanize.humanizer import HumanizeConfig, Humanizer

SHARE = 0.25
SPACES = 8
ONE_CHARACTER = {"aug_char_min": 1, "aug_char_max": 1, "aug_word_max": None}
LETTERS = list("abcdefghijklmnopqrstuvwxyz")


def peers(scratch: Path) -> dict[str, tuple[float | None, Callable[[float], Any]]]:
    """Our method -> our rate, and nlpaug's augmenter for the share of its tokens that it is to edit."""
    # The same dictionaries on both sides.
    spellings = scratch / "spellings.txt"
    spellings.write_text("".join(f"{k} {' '.join(v)}\n" for k, v in lexicon.misspellings().items()))
    twins = scratch / "twins.json"
    twins.write_text(json.dumps({letter: list(forms) for letter, forms in lexicon.look_alikes().items()}))

    def typo(action: str, **options: Any) -> Callable[[float], Any]:
        return lambda p: char.RandomCharAug(action, aug_word_p=p, **ONE_CHARACTER, **options)

    keys = {"include_special_char": False, "include_numeric": False, "include_upper_case": False}
    return {
        "keyboard_typos": (SHARE, lambda p: char.KeyboardAug(aug_word_p=p, **ONE_CHARACTER, **keys)),
        "swap_characters": (SHARE, typo("swap", swap_mode="middle")),
        "insert_characters": (SHARE, typo("insert", candidates=LETTERS)),
        "delete_characters": (SHARE, typo("delete")),
        "homoglyphs": (0.05, lambda p: char.OcrAug(aug_word_p=p, dict_of_path=str(twins), **ONE_CHARACTER)),
        "misspellings": (
            SHARE,
            lambda p: word.SpellingAug(str(spellings), aug_p=p, aug_max=None, include_reverse=False),
        ),
        "add_spaces": (SPACES, lambda _: word.SplitAug(aug_min=SPACES, aug_max=SPACES)),
        # The nearest that nlpaug has: one sentence changes places with its neighbour.
        "reorder": (
            None,
            lambda _: sentence.RandomSentAug(aug_max=1, tokenizer=PunktSentenceTokenizer().tokenize),
        ),
    }


def sample(corpus: str, size: int) -> list[Row]:
    """The first rows of every shard, all marked as untouched AI text so that each method takes each."""
    config = CorpusConfig(labels={"edited": "skip"})
    shards = plan_corpus(corpus, config)
    rows = (row for shard in shards for row in islice(read_rows(shard, config), size // len(shards) + 1))
    return [replace(row, label="ai", method=None) for row in islice(rows, size)]


def words_changed(before: list[str], after: list[str]) -> int:
    """By nlpaug's tokens, since it respaces punctuation."""
    return sum(
        (Counter(Tokenizer.tokenizer(old)) - Counter(Tokenizer.tokenizer(new))).total()
        for old, new in zip(before, after, strict=True)
    )


def compare(name: str, rate: float | None, make_peer: Callable[[float], Any], rows: list[Row], rounds: int) -> str:
    texts = [row.text for row in rows]
    ours = Humanizer(HumanizeConfig(methods=name, rates={} if rate is None else {name: rate}))
    our_edits = words_changed(texts, ours.rewrite(name, texts, [row.id for row in rows]))

    def attack(peer: Any) -> list[str]:
        return [peer.augment(text)[0] for text in texts]

    # nlpaug's rate is a share of all tokens, and ours of the words that can take the edit.
    share = our_edits / sum(len(Tokenizer.tokenizer(text)) for text in texts)
    share *= our_edits / max(words_changed(texts, attack(make_peer(share))), 1)
    peer = make_peer(share)
    their_edits = words_changed(texts, attack(peer))

    times = [(cpu_seconds(lambda: ours.variants(rows)), cpu_seconds(lambda: attack(peer))) for _ in range(rounds)]
    our_time, their_time = map(min, zip(*times, strict=True))
    count = len(rows)
    return (
        f"| {name} | {our_edits / count:.1f} | {their_edits / count:.1f} | {count / our_time:,.0f} "
        f"| {count / their_time:,.0f} | {their_time / our_time:.1f}× |"
    )


def cpu_seconds(work: Callable[[], object]) -> float:
    start = time.process_time()
    work()
    return time.process_time() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--texts", type=int, default=2000)
    parser.add_argument("--rounds", type=int, default=3)
    arguments = parser.parse_args()
    rows = sample(arguments.corpus, arguments.texts)
    print(f"{len(rows):,} texts of {sum(len(row.text.split()) for row in rows) / len(rows):.0f} words\n")
    print("| Method | Words changed | by nlpaug | Texts/s | nlpaug's | Speed-up |\n|---|--:|--:|--:|--:|--:|")
    with tempfile.TemporaryDirectory() as scratch:
        for name, (rate, make_peer) in peers(Path(scratch)).items():
            print(compare(name, rate, make_peer, rows, arguments.rounds), flush=True)


if __name__ == "__main__":
    main()
