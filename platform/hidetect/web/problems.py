"""Every refusal as a status and one line, which never quotes a submitted text."""

from typing import Any

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from starlette.exceptions import HTTPException

from hidetect.errors import HidetectError
from hidetect.storage.records import TooLargeError
from hidetect.web.batching import StageError
from hidetect.web.gate import body_too_large
from hidetect.web.limits import RETRY_SECONDS, Limits, OverloadedError
from hidetect.web.schemas import Problem

_STATUSES = {TooLargeError: 413, OverloadedError: 429, StageError: 503}
_LONGEST_DETAIL = 400

DOCUMENTED: dict[int | str, dict[str, Any]] = {
    status: {"model": Problem, "description": description}
    for status, description in {
        401: "The API key is missing or wrong.",
        403: "The server has no API key, and the request did not come by loopback.",
        413: "Over a limit of size.",
        422: "Bad input.",
        429: "The server is full. Retry-After says how long to wait.",
        503: "A stage failed.",
    }.items()
}


def add_problem_handlers(app: FastAPI, limits: Limits) -> None:
    @app.exception_handler(HidetectError)
    async def refused(_: Request, error: HidetectError) -> JSONResponse:
        status = next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 422)
        return _problem(status, str(error), {"Retry-After": str(RETRY_SECONDS)} if status == 429 else None)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        if isinstance(error.body, bytes):
            return _problem(422, "body: send JSON with the header 'Content-Type: application/json'.")
        return _problem(422, _describe(error.errors()[0]))

    @app.exception_handler(HTTPException)
    async def failed(_: Request, error: HTTPException) -> JSONResponse:
        if error.status_code == 400:  # FastAPI's word for a body that it cannot parse
            return _problem(422, f"body: {error.detail}")
        detail = body_too_large(limits.body_bytes) if error.status_code == 413 else error.detail
        return _problem(error.status_code, detail, error.headers)


def _describe(error: dict[str, Any]) -> str:
    if error["type"] == "json_invalid":
        return f"body: not valid JSON at character {error['loc'][-1]}: {error['ctx']['error']}"
    # After the part of the request come the field and the index; the rest names members of a union.
    field = ".".join(map(str, error["loc"][1:3])) or "body"
    return f"{field}: {error['msg'].removeprefix('Value error, ')}"


def _problem(status: int, detail: str, headers: Any = None) -> JSONResponse:
    # A field's or a file's name is the client's: it may be huge, or hold a lone surrogate.
    return JSONResponse({"detail": detail[:_LONGEST_DETAIL].encode(errors="replace").decode()}, status, headers)
