"""What the service counts, in Prometheus's format."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, generate_latest

from hidetect.detection.result import Result

SECONDS = (0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 120)


@dataclass(frozen=True)
class Series:
    name: str
    kind: Literal["counter", "gauge", "histogram"]
    description: str
    labels: Sequence[str] = ()


REQUESTS = Series("hidetect_requests_total", "counter", "API requests answered.", ("route", "status"))
LATENCY = Series("hidetect_request_seconds", "histogram", "Time to answer an API request.", ("route",))
OPEN = Series("hidetect_open_requests", "gauge", "API requests that wait or are being scored.")
TEXTS = Series("hidetect_texts_total", "counter", "Texts scored.", ("stage", "verdict"))
ALL_SERIES = (REQUESTS, LATENCY, OPEN, TEXTS)
UPDATE_METHODS = {"counter": "inc", "gauge": "set", "histogram": "observe"}


class Metrics:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self._collectors = {series: self._collector(series) for series in ALL_SERIES}

    def record(self, series: Series, value: float, **labels: str) -> None:
        collector = self._collectors[series]
        getattr(collector.labels(**labels) if labels else collector, UPDATE_METHODS[series.kind])(value)

    def count(self, results: Sequence[Result]) -> None:
        for result in results:
            self.record(TEXTS, 1, stage=result.stage, verdict=result.verdict)

    def render(self) -> bytes:
        return generate_latest(self._registry)

    def _collector(self, series: Series) -> Counter | Gauge | Histogram:
        common = (series.name, series.description, series.labels)
        if series.kind == "histogram":
            return Histogram(*common, registry=self._registry, buckets=SECONDS)
        return (Counter if series.kind == "counter" else Gauge)(*common, registry=self._registry)
