import pytest

from hidetect.detection.saved import STAGES, SavedDetector
from hidetect.models.hardware import Runtime
from served import link_to


@pytest.fixture(scope="session")
def saved(tiny_detector):
    return SavedDetector.open(tiny_detector)


@pytest.fixture(scope="session")
def links(saved):
    return [link_to(saved.load_stage(name, Runtime("cpu", 1))) for name in STAGES]
