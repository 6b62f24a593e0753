"""The service for as long as one command runs."""

import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any
from unittest.mock import patch

from ray import serve
from ray.serve.handle import DeploymentHandle

from hidetect.cluster.launch import capacity, connected, require
from hidetect.cluster.serve_graph import bind_graph
from hidetect.cluster.serve_settings import ServeSettings
from hidetect.detection.saved import STAGES, SavedDetector
from hidetect.errors import HidetectError
from hidetect.progress import console

APPLICATION = "hidetect"
_DRAIN_SECONDS = 60


@contextmanager
def serving(model: str | None, settings: ServeSettings, host: str, port: int) -> Iterator[None]:
    """Enters once every replica is warm and the port answers. Open requests are finished on the way out."""
    saved = SavedDetector.open(model)
    saved.fetch()
    # Serve's logger prints through a handler of its own.
    quiet = patch.object(logging.getLogger("ray.serve"), "disabled", os.environ.get("HIDETECT_RAY_LOGS") != "1")
    with connected(), quiet:
        settings = share_gpu(settings, saved, capacity().gpus)
        _require_room(settings)
        if serve.status().proxies:
            # Its host and port would silently win over ours, and stopping would end its applications.
            raise HidetectError(
                "Ray Serve already runs on this cluster. Add hidetect to its config and use `serve deploy`."
            )
        console.print(f"Loading {saved.name}")
        try:
            ingress = _deploy(bind_graph(model, settings), host, port)
            try:
                yield
            finally:
                _finish_requests(ingress)
        finally:
            serve.shutdown()


def share_gpu(settings: ServeSettings, saved: SavedDetector, gpus: int) -> ServeSettings:
    """Spread the encoders' replicas over one GPU, unless the settings place any stage themselves."""
    if not gpus or any(getattr(settings, name).gpus is not None for name in STAGES):
        return settings
    encoders: dict[str, Any] = {name: getattr(settings, name) for name in STAGES if saved.is_neural(name)}
    replicas = sum(own.max_replicas or own.replicas for own in encoders.values())
    # Rounded down to Ray's precision, so that the shares never add up to over one.
    placed = {name: replace(own, gpus=10_000 // replicas / 10_000) for name, own in encoders.items()}
    return replace(settings, **placed)


def _require_room(settings: ServeSettings) -> None:
    stages = (settings.coarse, settings.subdivision)
    require(
        cpus=sum(own.replicas * own.cpus for own in (settings.ingress, *stages)),
        gpus=sum(own.replicas * (own.gpus or 0) for own in stages),
        what="The service",
    )


def _finish_requests(ingress: DeploymentHandle) -> None:
    """`serve.shutdown` alone would end the proxy and the stages under the requests that still need them."""
    with suppress(TimeoutError):
        ingress.broadcast("drain").results(timeout_s=_DRAIN_SECONDS, return_exceptions=True)
        serve.delete(APPLICATION)


def _deploy(graph: serve.Application, host: str, port: int) -> DeploymentHandle:
    try:
        serve.start(
            proxy_location="HeadOnly",
            http_options={"host": host, "port": port},
            logging_config={"enable_access_log": False},
        )
        return serve.run(graph, name=APPLICATION)
    except RuntimeError as error:
        # Serve reports a replica's failure as the text of its traceback.
        cause = str(error).strip().splitlines()[-1].removeprefix("hidetect.errors.HidetectError: ")
        raise HidetectError(f"The service did not start: {cause}") from None
