"""Which of a corpus's rows a run uses."""

from collections import Counter

from hidetect.corpora.survey import Survey
from hidetect.errors import HidetectError
from hidetect.training.config import DataConfig

_FEWEST_TRAINING_TEXTS = 10

Cell = tuple[str, str, str]  # split, source, label


def check_classes(survey: Survey) -> None:
    """Refuse a corpus that cannot train, validate, calibrate and test."""
    for label, other in (("human", "ai"), ("ai", "human")):
        total = survey.total(label)
        if not total:
            raise HidetectError(f"Every text is labelled {other}. Training needs texts labelled {label} too.")
        for split, fewest in (
            ("train", _FEWEST_TRAINING_TEXTS),
            ("valid", 1),
            ("calibration", label == "human"),
        ):
            if (count := survey.counts[split, label]) < fewest:
                raise HidetectError(
                    f"The {split} split has {count} of the {total} {label} texts, and needs {int(fewest)} or more. "
                    "Add texts, or groups: a group is never divided between splits."
                )


def keep_rates(cells: Counter[Cell], config: DataConfig) -> dict[Cell, float]:
    """The share of each cell to keep. Sources share a class's limit by their weights, as far as their rows go."""
    known = {name for _, source, label in cells for name in (source, f"{source}/{label}")}
    if unknown := sorted(config.mix.keys() - known):
        sources = ", ".join(sorted({source for _, source, _ in cells})[:50])
        raise HidetectError(f"data.mix names '{unknown[0]}', which the corpus lacks. Its sources: {sources}.")
    weights = {cell: config.mix.get(f"{cell[1]}/{cell[2]}", config.mix.get(cell[1], 1.0)) for cell in cells}
    rates = dict.fromkeys(cells, 0.0)
    for split, label in {(split, label) for split, _, label in cells}:
        waiting = [cell for cell in cells if (cell[0], cell[2]) == (split, label) and weights[cell]]
        room = getattr(config, split) or float("inf")
        # Smallest first: what a source cannot fill passes to the others.
        waiting.sort(key=lambda cell: (cells[cell] / weights[cell], cell))
        for index, cell in enumerate(waiting):
            taken = min(cells[cell], room * weights[cell] / sum(weights[other] for other in waiting[index:]))
            rates[cell], room = taken / cells[cell], room - taken
    return rates
