"""The graph for `serve run`, `serve deploy` and the RayService. config.yaml shows its arguments."""

from typing import Any

from pydantic import TypeAdapter
from ray.serve import Application

from hidetect.cluster.serve_graph import bind_graph
from hidetect.cluster.serve_settings import ServeSettings


def build(args: dict[str, Any]) -> Application:
    settings = dict(args)
    model = settings.pop("model", None)
    return bind_graph(model, TypeAdapter(ServeSettings).validate_python(settings, extra="forbid"))
