"""The Serve application: one ingress in front of the coarse and the subdivision stage."""

import os
from functools import partial
from typing import Any

from fastapi import FastAPI
from ray import serve
from ray.serve import metrics as ray_metrics
from ray.serve.handle import DeploymentHandle

from hidetect.cluster.serve_settings import ReplicaSettings, ServeSettings, StageSettings
from hidetect.cluster.serve_stage import StageReplica, call_stage, keep_to_loopback
from hidetect.detection.result import StageName
from hidetect.detection.saved import PinnedModel, SavedDetector
from hidetect.web.app import create_app
from hidetect.web.batching import StageLink
from hidetect.web.engine import Engine
from hidetect.web.gate import KEY_VARIABLE
from hidetect.web.limits import RETRY_SECONDS
from hidetect.web.metrics import ALL_SERIES, SECONDS, UPDATE_METHODS, Metrics, Series

# The most that one replica holds. The rest wait at the ingress, where any replica can take them.
_OPEN_SLICES = 64


class ClusterMetrics(Metrics):
    """Also reports to Ray's exporter, since /metrics shows only the replica that answers."""

    def __init__(self) -> None:
        super().__init__()
        kinds = {
            "counter": ray_metrics.Counter,
            "gauge": ray_metrics.Gauge,
            "histogram": partial(ray_metrics.Histogram, boundaries=list(SECONDS)),
        }
        self._exported = {
            series: kinds[series.kind](series.name, series.description, tag_keys=tuple(series.labels))
            for series in ALL_SERIES
        }

    def record(self, series: Series, value: float, **labels: str) -> None:
        super().record(series, value, **labels)
        getattr(self._exported[series], UPDATE_METHODS[series.kind])(value, labels)


@serve.ingress()
class Ingress:
    def __init__(
        self,
        model: PinnedModel,
        settings: ServeSettings,
        api_key: str | None,
        coarse: DeploymentHandle,
        subdivision: DeploymentHandle,
    ) -> None:
        keep_to_loopback()
        saved = model.open()

        def link(name: StageName, handle: DeploymentHandle) -> StageLink:
            budget = getattr(settings, name).budget(saved.is_neural(name))
            return StageLink(partial(call_stage, handle, model), budget)

        links = link("coarse", coarse), link("subdivision", subdivision)
        self._engine = Engine(saved.cascade, *links, settings.limits)
        self._api = create_app(saved, self._engine, api_key, ClusterMetrics())

    async def drain(self) -> None:
        await self._engine.admission.drain()

    def __serve_build_asgi_app__(self) -> FastAPI:
        return self._api


def bind_graph(location: str | None, settings: ServeSettings) -> serve.Application:
    saved = SavedDetector.open(location)
    model = PinnedModel.of(saved)

    def stage(name: StageName, own: StageSettings) -> serve.Application:
        options = _options(own, target_requests=4, gpus=own.gpus or 0)
        deployment = serve.deployment(StageReplica, name=name, max_ongoing_requests=_OPEN_SLICES, **options)
        return deployment.bind(model, name, own.budget(saved.is_neural(name)))

    open_requests = settings.limits.open_requests
    ingress = serve.deployment(
        Ingress,
        name="ingress",
        # Above the app's own limit, so that a full server still answers health checks and refuses in JSON.
        max_ongoing_requests=2 * open_requests + 16,
        max_queued_requests=2 * open_requests + 16,
        backpressure_config={"status_code": 429, "retry_after_s": RETRY_SECONDS},
        **_options(settings.ingress, target_requests=max(1, open_requests // 4)),
    )
    stages = stage("coarse", settings.coarse), stage("subdivision", settings.subdivision)
    return ingress.bind(model, settings, os.environ.get(KEY_VARIABLE, "").strip() or None, *stages)


def _options(own: ReplicaSettings, target_requests: int, gpus: float = 0) -> dict[str, Any]:
    options: dict[str, Any] = {
        "ray_actor_options": {"num_cpus": own.cpus, "num_gpus": gpus},
        "max_surge_percent": 100,  # old replicas serve until their replacements are warm
        "graceful_shutdown_wait_loop_s": 0.5,
        "graceful_shutdown_timeout_s": 120,
        "max_constructor_retry_count": 3,
        "logging_config": {"enable_access_log": False},
    }
    if own.max_replicas in (None, own.replicas):
        return options | {"num_replicas": own.replicas}
    scaling = {"min_replicas": own.replicas, "max_replicas": own.max_replicas}
    return options | {"autoscaling_config": scaling | {"target_ongoing_requests": target_requests}}
