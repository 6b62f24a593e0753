"""The HTTP routes, built by a factory because Ray would pickle an app that exists already."""

import json
from collections.abc import Sequence
from importlib.metadata import version
from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Body, FastAPI, Form, Query, Response, Security, UploadFile
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from fastapi_offline import FastAPIOffline
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4
from starlette.formparsers import MultiPartParser
from starlette.middleware.body_limit import RequestBodyLimitMiddleware

from hidetect.detection.saved import SavedDetector
from hidetect.storage.records import TooLargeError
from hidetect.web.engine import Engine
from hidetect.web.gate import Gate
from hidetect.web.metrics import Metrics
from hidetect.web.problems import DOCUMENTED, add_problem_handlers
from hidetect.web.schemas import (
    EXAMPLES,
    Detection,
    DetectRequest,
    FileDetection,
    FlagRates,
    Fpr,
    ModelDescription,
)

_STATIC = Path(__file__).parent / "static"
_PAGE_POLICY = "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'"


def create_app(
    saved: SavedDetector, engine: Engine, api_key: str | None = None, metrics: Metrics | None = None
) -> FastAPI:
    metrics = metrics or Metrics()
    # Starlette would spool an upload of over 1 MB to disk, and submitted text is never stored.
    MultiPartParser.spool_max_size = 0
    app = FastAPIOffline(
        title="hidetect",
        summary="Finds AI-written text. A score is evidence, not proof.",
        version=version("hidetect"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},
        # FastAPI's own telemetry logs exceptions and failed validations, which may quote a text.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    # Inside the gate, this one counts the bytes of a body that does not state its length.
    app.add_middleware(RequestBodyLimitMiddleware, max_body_size=engine.limits.body_bytes)
    app.add_middleware(Gate, api_key=api_key, body_bytes=engine.limits.body_bytes, metrics=metrics)
    add_problem_handlers(app, engine.limits)
    # The gate checks the key. This tells OpenAPI of it, which gives /docs its Authorize button.
    key = [Security(HTTPBearer(auto_error=False))] if api_key else []
    app.include_router(_api(saved, engine, metrics), dependencies=key, responses=DOCUMENTED)
    app.mount("/static", StaticFiles(directory=_STATIC))
    page = (_STATIC / "index.html").read_bytes()

    @app.get("/", include_in_schema=False)
    async def show_page() -> Response:
        return Response(page, media_type="text/html", headers={"Content-Security-Policy": _PAGE_POLICY})

    @app.get("/healthz")
    async def health() -> dict[str, str]:
        return {"status": "ok"}

    @app.get("/metrics", include_in_schema=False)
    async def show_metrics() -> Response:
        return Response(metrics.render(), media_type=CONTENT_TYPE_PLAIN_0_0_4)

    return app


def _api(saved: SavedDetector, engine: Engine, metrics: Metrics) -> APIRouter:
    api = APIRouter(prefix="/v1")

    async def answer(texts: Sequence[str], ids: Sequence[str], fpr: float | None, **more: Any) -> Response:
        budget = saved.cascade.budget(fpr)
        results = await engine.detect(texts, ids, fpr)
        metrics.count(results)
        body = {"model": saved.name, "fpr": budget, "results": [result.to_dict() for result in results]}
        # ASCII escapes carry a lone surrogate back as it came, where UTF-8 could not.
        return Response(json.dumps(body | more), media_type="application/json")

    @api.post("/detect", response_model=Detection)
    async def detect(request: Annotated[DetectRequest, Body(openapi_examples=EXAMPLES)]) -> Response:
        """Judge one text or several."""
        if (count := len(request.all_texts)) > engine.limits.texts:
            raise TooLargeError(f"texts: {count:,} in one request, and the limit is {engine.limits.texts:,}.")
        return await answer(request.all_texts, request.all_ids, request.fpr)

    @api.post("/detect/file", response_model=FileDetection)
    async def detect_file(file: UploadFile, fpr: Annotated[Fpr, Form()] = None) -> Response:
        """Judge one txt, md, html, docx or pdf file."""
        name = file.filename or "upload"
        text = await engine.read(await file.read(), name)
        return await answer([text], [name], fpr, text=text)

    @api.get("/model")
    async def describe_model(
        fpr: Annotated[Fpr, Query()] = None,
    ) -> ModelDescription:
        """The detector, its calibration and error rates, and this server's limits."""
        rates = saved.flag_rates(fpr)
        return ModelDescription(
            model=saved.name,
            fingerprint=saved.fingerprint,
            fpr=saved.cascade.budget(fpr),
            calibration_texts=saved.cascade.calibration.overall.texts,
            flag_rates=FlagRates(human=rates[0], ai=rates[1]) if rates else None,
            limits=engine.limits,
            detector=saved.describe(),
        )

    return api
