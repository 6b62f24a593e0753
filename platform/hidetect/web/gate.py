"""What every API request passes before its body is read: the key, the stated size and the metrics."""

import hmac
import time
from contextlib import suppress
from ipaddress import ip_address

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from hidetect.web.metrics import LATENCY, OPEN, REQUESTS, Metrics

KEY_VARIABLE = "HIDETECT_API_KEY"
# These hold no data of anyone's. Every other path needs the key, so a new route is closed by default.
_OPEN_PATHS = ("/", "/healthz", "/docs", "/openapi.json")
_OPEN_FOLDERS = ("/static/", "/static-offline-docs/")
_MEASURED_PATHS = ("/v1/detect", "/v1/detect/file", "/v1/model")


def is_loopback(address: str) -> bool:
    with suppress(ValueError):
        parsed = ip_address(address)
        return (getattr(parsed, "ipv4_mapped", None) or parsed).is_loopback
    return False


def body_too_large(limit: int) -> str:
    return f"The request is over the limit of {limit:,} bytes. Send less at a time, or use `hidetect scan`."


class Gate:
    def __init__(self, app: ASGIApp, api_key: str | None, body_bytes: int, metrics: Metrics) -> None:
        self._app = app
        self._key = api_key.encode() if api_key else None
        self._body_bytes = body_bytes
        self._metrics = metrics
        self._open = 0

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        path = scope.get("path", "").removeprefix(scope.get("root_path", "")) or "/"
        if scope["type"] != "http" or path in _OPEN_PATHS or path.startswith(_OPEN_FOLDERS):
            await self._app(scope, receive, send)
            return
        answer = self._refusal(scope) or self._app
        if path in _MEASURED_PATHS:
            await self._measure(answer, path, scope, receive, send)
        else:
            await answer(scope, receive, send)

    def _refusal(self, scope: Scope) -> JSONResponse | None:
        headers = Headers(scope=scope)
        if self._key:
            scheme, _, given = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not hmac.compare_digest(given.encode("latin-1"), self._key):
                detail = "The API key is missing or wrong. Send the header 'Authorization: Bearer KEY'."
                return JSONResponse({"detail": detail}, 401, {"WWW-Authenticate": "Bearer"})
        # The address that the connection arrived at, so this holds whatever host a Serve config binds.
        elif not is_loopback((scope.get("server") or [""])[0]):
            detail = f"This server has no API key, so it answers only on loopback. Start it with {KEY_VARIABLE}."
            return JSONResponse({"detail": detail}, 403)
        length = headers.get("content-length", "")
        if length.isdecimal() and int(length) > self._body_bytes:
            return JSONResponse({"detail": body_too_large(self._body_bytes)}, 413)
        return None

    async def _measure(self, answer: ASGIApp, route: str, scope: Scope, receive: Receive, send: Send) -> None:
        status = 499  # by convention, the client left before the answer

        async def note_status(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        started = time.perf_counter()
        self._count_open(+1)
        try:
            await answer(scope, receive, note_status)
        except Exception:
            status = 500
            raise
        finally:
            self._count_open(-1)
            self._metrics.record(REQUESTS, 1, route=route, status=str(status))
            self._metrics.record(LATENCY, time.perf_counter() - started, route=route)

    def _count_open(self, change: int) -> None:
        self._open += change
        self._metrics.record(OPEN, self._open)
