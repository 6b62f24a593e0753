"""New thresholds for a saved detector, from a user's own human text."""

from collections.abc import Iterator
from dataclasses import replace

from hidetect.corpora.spellings import as_key, known_labels
from hidetect.corpora.splits import hash_of
from hidetect.detection.calibrating import Sample, excerpts, fit_calibration
from hidetect.detection.calibration import DEFAULT_BUDGET, LOOSEST_BUDGET, Calibration, Tail, texts_needed
from hidetect.detection.detector import Detector
from hidetect.detection.saved import SavedDetector
from hidetect.detection.seen import text_hash
from hidetect.errors import HidetectError
from hidetect.models.hardware import Runtime
from hidetect.progress import progress
from hidetect.storage.fields import as_name, lookup
from hidetect.storage.plan import plan_shards
from hidetect.storage.read import check_fields, read_records
from hidetect.storage.records import ReadOptions, Record, Reject

# Enough for a budget of one in ten thousand, several times over.
_MOST_TEXTS = 50_000
_TEXTS_AT_ONCE = 32


def read_people(source: str, text_field: str | None) -> list[str]:
    """One text for each `group` and each set of copies. A larger source is sampled evenly."""
    shards, options = plan_shards(source), ReadOptions(text_field, keep_fields=True)
    check_fields(shards, options)
    by_group: dict[int, str] = {}
    for record in (record for shard in shards for record in read_records(shard, options)):
        if isinstance(record, Reject):
            raise HidetectError(f"{record.source}:{record.position}: {record.detail}")
        _check_label(record)
        group = as_name(lookup(record.fields, "group")) or record.text
        by_group.setdefault(hash_of(group), record.text)
        if len(by_group) >= 2 * _MOST_TEXTS:
            by_group = dict(sorted(by_group.items())[:_MOST_TEXTS])
    texts = (text for _, text in sorted(by_group.items())[:_MOST_TEXTS])
    return list({text_hash(text): text for text in texts}.values())


def _check_label(record: Record) -> None:
    """AI text among the people would lift the thresholds until nothing is flagged."""
    labels = known_labels({})
    folders = [name for name in record.source.split("/")[:-1] if as_key(name) in labels]
    label = as_name(lookup(record.fields, "label")) or (folders[-1] if folders else "human")
    if labels.get(as_key(label)) != "human":
        raise HidetectError(
            f"{record.source}:{record.position} is labelled {label[:40]}. "
            "Calibrate on people's text alone, labelled human or not at all."
        )


def recalibrate(saved: SavedDetector, texts: list[str], fpr: float | None) -> SavedDetector:
    """The texts are like those that the detector will meet, so the whole budget is spent on them."""
    _check_enough(len(texts), fpr)
    wanted = fpr or saved.cascade.calibration.wanted
    calibration = fit_calibration(_score(Detector(saved, Runtime()), texts), wanted, margin=1.0)
    _check_enough(calibration.overall.texts, fpr)
    # The held-out figures were measured at the old thresholds.
    return replace(saved, cascade=replace(saved.cascade, calibration=calibration), held_out={})


def _check_enough(texts: int, fpr: float | None) -> None:
    if texts < (fewest := texts_needed(LOOSEST_BUDGET)):
        raise HidetectError(
            f"Found {texts} distinct texts of English prose with 30 words or more. Calibration needs {fewest} "
            f"at the least, and {texts_needed(DEFAULT_BUDGET)} for a budget of {DEFAULT_BUDGET:.0%}."
        )
    Calibration(Tail(texts, [])).budget(fpr)


def _score(detector: Detector, texts: list[str]) -> Iterator[Sample]:
    cascade = detector.saved.cascade
    with progress("Scoring", len(texts)) as update:
        for start in range(0, len(texts), _TEXTS_AT_ONCE):
            pieces = [
                (str(number), bool(index), piece)
                for number, text in enumerate(texts[start : start + _TEXTS_AT_ONCE], start)
                for index, piece in enumerate([text, *excerpts(text)])
            ]
            batch = cascade.prepare([piece for _, _, piece in pieces])
            weighed = cascade.weigh(batch, *detector.score(batch))
            for (group, excerpt, _), (document, logit, _, _) in zip(pieces, weighed, strict=True):
                yield Sample(group, excerpt, document, logit)
            update(start + _TEXTS_AT_ONCE, "")
