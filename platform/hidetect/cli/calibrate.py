"""`hidetect calibrate`."""

from typing import TYPE_CHECKING, Annotated

import typer

from hidetect.cli.options import Fpr, Model, TextField

if TYPE_CHECKING:
    from hidetect.detection.calibration import Calibration


def calibrate(
    human_text: Annotated[
        str,
        typer.Argument(metavar="HUMAN_TEXT", help="Texts known to be people's: a file, folder, glob or URL."),
    ],
    out: Annotated[str, typer.Argument(metavar="OUT", help="A new folder or s3:// URL for the detector.")],
    model: Model = None,
    fpr: Fpr = None,
    text_field: TextField = None,
) -> None:
    """Set a detector's thresholds on your own people's writing. A budget of 1% needs 99 texts or more."""
    from hidetect.detection.recalibrate import read_people, recalibrate
    from hidetect.detection.saved import SavedDetector, require_empty
    from hidetect.storage.files import locate

    saved, folder = SavedDetector.open(model), locate(out)
    require_empty(folder)
    people = read_people(human_text, text_field)
    copy = recalibrate(saved, people, fpr).copy_to(folder, also_seen=people)
    print(describe_budget(copy.cascade.calibration))
    print(f"Saved. Try: hidetect detect FILE --model {out}")


def describe_budget(calibration: "Calibration") -> str:
    from hidetect.detection.calibration import texts_needed

    if not calibration.overall.texts:
        return "It has no false-positive budget: a score over 0.5 is flagged."
    budget = calibration.budget(None)
    tighter = calibration.wanted if budget > calibration.wanted else 10.0 ** -len(str(int(1 / calibration.tightest)))
    needed = texts_needed(tighter, calibration.margin)
    return (
        f"Calibrated on {calibration.overall.texts:,} independent human texts, it flags at most "
        f"{100 * budget:.3g}% of texts like them.\n"
        f"A budget of {100 * tighter:g}% needs {needed:,}; the texts of one group count as one."
    )
