"""What disguises, length and mixing do to a detector's verdicts.

    python benchmarks/detect_trust.py CORPUS [--model M] [--texts 400] [--documents 200]

All text is from the corpus's test split. A long document is texts of one source in a row, and holds none twice.
"""

import argparse
import re
import textwrap
import unicodedata
from collections import defaultdict
from random import Random

from texts import test_rows

from hidetect import Detector
from hidetect.humanize.humanizer import HumanizeConfig, Humanizer
from hidetect.models.hardware import Runtime

EXCERPT_WORDS, LONG_WORDS, HOST_WORDS, INSERTED_WORDS = 50, 5000, 3000, 300


def with_accents(text, random):
    marked = (letter + "\u0301" * (letter in "aeiou" and random.random() < 0.1) for letter in text)
    return unicodedata.normalize("NFC", "".join(marked))


def as_markdown(text, random):
    text = re.sub(r"\b[A-Za-z]{6,}\b", lambda word: f"**{word[0]}**" if random.random() < 0.1 else word[0], text)
    return "# " + re.sub(r"(?<=[a-z]\.) (?=[A-Z])", lambda _: random.choice([" ", " ", "\n\n- ", "\n\n> "]), text)


def disguised(rows, random):
    for method in ("homoglyphs", "format_characters"):
        humanizer = Humanizer(HumanizeConfig(methods=method), Runtime())
        # Relabelled, since people's text gets only the accidental methods.
        variants = humanizer.variants([type(row)(row.id, row.text, "ai", row.group) for row in rows])[0]
        by_parent = {variant.id.rpartition("#")[0]: variant.text for variant in variants}
        yield method, [by_parent.get(row.id, row.text) for row in rows]
    yield "accents", [with_accents(row.text, random) for row in rows]
    yield "rewrapped lines", [textwrap.fill(row.text, 60, break_long_words=False) for row in rows]
    yield "Markdown", [as_markdown(row.text, random) for row in rows]


def long_documents(people, words, count, random):
    """Each as its list of texts. A text may serve in several documents."""
    by_source = defaultdict(dict)
    for row in people:
        by_source[row.source][row.group] = row.text
    sources = [list(own.values()) for own in by_source.values() if sum(len(t.split()) for t in own.values()) > words]
    for number in range(count):
        source, parts, left = sources[number % len(sources)], [], words
        for text in random.sample(source, len(source)):
            if left > 0:
                parts.append(" ".join(text.split()[:left]))
                left -= len(text.split())
        yield parts


def report_people(title, results):
    judged = [result for result in results if result.verdict != "unknown"]
    flagged = sum(result.flagged for result in judged)
    print(f"{title}: {flagged} of {len(judged)} flagged, {flagged / len(judged):.2%}")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("corpus")
    parser.add_argument("--model")
    parser.add_argument("--texts", type=int, default=400)
    parser.add_argument("--documents", type=int, default=200)
    options = parser.parse_args()
    detector, rows, random = Detector.load(options.model), test_rows(options.corpus), Random(0)
    people, machines = ([row for row in rows if row.label == label] for label in ("human", "ai"))

    sample = [row for own in (people, machines) for row in random.sample(own, options.texts // 2)]
    before = detector.detect(row.text for row in sample)
    for name, texts in disguised(sample, random):
        changed = sum(old.verdict != new.verdict for old, new in zip(before, detector.detect(texts), strict=True))
        print(f"{name}: {changed} of {len(sample)} verdicts changed")

    spelled = [words for row in people if len(words := row.text.split()) >= EXCERPT_WORDS]
    starts = [random.randint(0, len(words) - EXCERPT_WORDS) for words in spelled]
    excerpts = [" ".join(words[start : start + EXCERPT_WORDS]) for words, start in zip(spelled, starts, strict=True)]
    report_people(f"{EXCERPT_WORDS}-word excerpts", detector.detect(excerpts))
    documents = long_documents(people, LONG_WORDS, options.documents, random)
    report_people(f"{LONG_WORDS:,}-word documents", detector.detect(map("\n\n".join, documents)))

    donors = [words for row in machines if len(words := row.text.split()) >= INSERTED_WORDS]
    found = 0
    for parts in long_documents(people, HOST_WORDS, options.documents, random):
        place, passage = random.randint(0, len(parts)), " ".join(random.choice(donors)[:INSERTED_WORDS])
        start = sum(len(part) + 2 for part in parts[:place])
        (result,) = detector.detect(["\n\n".join([*parts[:place], passage, *parts[place:]])])
        inside = sum(max(0, min(span.end, start + len(passage)) - max(span.start, start)) for span in result.spans)
        # In the right place: half of the passage is marked, and half of what is marked is the passage.
        marked = sum(span.end - span.start for span in result.spans)
        found += result.verdict == "mixed" and inside >= max(len(passage), marked) / 2
    print(f"{INSERTED_WORDS} AI words in {HOST_WORDS:,}: {found} of {options.documents} found in the right place")


if __name__ == "__main__":
    main()
