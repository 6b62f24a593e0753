"""Joining a Ray cluster or starting one, and what it can supply."""

import os
import signal
import socket
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, nullcontext
from dataclasses import dataclass
from unittest.mock import patch

import ray
from ray._private import ray_constants, state, worker
from ray._private.log import PlainRayHandler
from ray.exceptions import AuthenticationError
from ray.util.annotations import RayDeprecationWarning

from hidetect.cluster.embedded import embedded_ray, environment
from hidetect.errors import HidetectError

_CONNECT_SECONDS = 10
_embedded = False


@dataclass(frozen=True)
class Capacity:
    """What the cluster's live nodes hold in all. One Ray CPU is one core."""

    cpus: int
    gpus: int
    memory: int  # bytes
    nodes: int
    embedded: bool  # this process started it


@contextmanager
def connected() -> Iterator[None]:
    """Join the cluster that RAY_ADDRESS names, or else run an embedded one. Nested uses share the first."""
    global _embedded
    if ray.is_initialized():
        yield
        return
    address = os.environ.get("RAY_ADDRESS") or "local"
    show_logs = os.environ.get("HIDETECT_RAY_LOGS") == "1"
    with ExitStack() as stack:
        # Under `uv run`, Ray would upload the working directory and build the environment anew.
        stack.enter_context(patch.object(ray_constants, "RAY_ENABLE_UV_RUN_RUNTIME_ENV", False))
        if not show_logs:
            stack.enter_context(_silenced())
        session = embedded_ray(show_logs) if address == "local" else _joined(address, show_logs)
        with nullcontext() if show_logs else _muted_standard_error():
            stack.enter_context(session)
        if threading.current_thread() is threading.main_thread():
            stack.enter_context(_sigterm_as_interrupt())
        _embedded = address == "local"
        try:
            yield
        finally:
            _embedded = False


def capacity() -> Capacity:
    resources = ray.cluster_resources()
    return Capacity(
        cpus=int(resources.get("CPU", 0)),
        gpus=int(resources.get("GPU", 0)),
        memory=int(resources.get("memory", 0)),
        nodes=sum(node["Alive"] for node in ray.nodes()),
        embedded=_embedded,
    )


def ceiling(resource: str) -> float:
    """The most of "CPU" or "GPU" that the cluster can have, with the nodes that its autoscaler may add."""
    limits = state.state.get_max_resources_from_cluster_config() or {}
    return max(ray.cluster_resources().get(resource, 0), limits.get(resource, 0))


def require(cpus: float = 0, gpus: float = 0, what: str = "This job") -> None:
    """Refuse work that Ray would leave waiting for ever."""
    for resource, needed in (("CPU", cpus), ("GPU", gpus)):
        if needed > (most := ceiling(resource)):
            where = "this machine has" if _embedded else "the cluster can supply"
            raise HidetectError(
                f"{what} needs {needed:g} {resource}s, and {where} {most:g}. "
                "Ask for fewer, or set RAY_ADDRESS to a larger cluster."
            )


@contextmanager
def user_errors() -> Iterator[None]:
    """Raise a worker's HidetectError or OSError as itself, without the tracebacks that Ray wraps it in."""
    try:
        yield
    except Exception as error:
        for cause in _causes(error, set()):
            if isinstance(cause, HidetectError | OSError) and not isinstance(cause, ray.exceptions.RayError):
                cause.__notes__ = []  # Ray Data's advice on its own settings
                raise cause from None
        raise


def _causes(error: object, seen: set[int]) -> Iterator[BaseException]:
    if not isinstance(error, BaseException) or id(error) in seen:
        return
    seen.add(id(error))
    yield error
    # Ray Core, Data and Train each have their own place for the original error.
    inner = [getattr(error, name, None) for name in ("cause", "controller_failure", "_base_exc", "__cause__")]
    for cause in (*inner, *getattr(error, "worker_failures", {}).values()):
        yield from _causes(cause, seen)


@contextmanager
def _joined(address: str, show_logs: bool) -> Iterator[None]:
    if address != "auto":
        _check_reachable(address)
    try:
        ray.init(address=address, log_to_driver=show_logs)
    except AuthenticationError:
        raise HidetectError(
            f"The Ray cluster at {address} wants its token. Set RAY_AUTH_TOKEN or RAY_AUTH_TOKEN_PATH."
        ) from None
    except ConnectionError:
        raise HidetectError(
            f"Cannot join the Ray cluster at {address}. Run this on one of its nodes, or by `ray job submit`."
        ) from None
    try:
        yield
    finally:
        ray.shutdown()


def _check_reachable(address: str) -> None:
    """Ray itself would try a dead address for minutes."""
    host, _, port = address.rpartition(":")
    if "://" in address or not port.isdecimal() or int(port) > 65535:
        raise HidetectError(
            f"RAY_ADDRESS is '{address}'. Set it to 'auto' or the head's HOST:PORT on a node of the cluster, "
            "use `ray job submit` from elsewhere, or unset it to run on this machine."
        )
    try:
        socket.create_connection((host.strip("[]"), int(port)), _CONNECT_SECONDS).close()
    except OSError as error:
        raise HidetectError(
            f"No Ray cluster answers at {address} ({error}). Fix RAY_ADDRESS, or unset it to run here."
        ) from None


@contextmanager
def _sigterm_as_interrupt() -> Iterator[None]:
    """Replaces the handler that Ray sets as it starts, which prints a crash report."""
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGTERM, before)


@contextmanager
def _silenced() -> Iterator[None]:
    """Ray's libraries set up their loggers anew as they load, but all print through these two."""
    with (
        patch.object(PlainRayHandler, "emit", _discard),
        patch.object(worker, "print_to_stdstream", _discard),
        environment({"RAY_BACKEND_LOG_LEVEL": "fatal"}),  # the C++ core writes to standard error itself
        warnings.catch_warnings(),
    ):
        warnings.filterwarnings("ignore", module=r"ray(\.|$)")
        warnings.filterwarnings("ignore", category=RayDeprecationWarning)
        yield


@contextmanager
def _muted_standard_error() -> Iterator[None]:
    """The C++ core announces its log level as it starts, whatever that level is."""
    kept = os.dup(2)
    try:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)


def _discard(*_: object, **__: object) -> None:
    """Unlike a mock, keeps no record of its calls."""
