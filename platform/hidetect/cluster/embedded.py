"""A private Ray on this machine's loopback that lives as long as one command."""

import os
import secrets
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from unittest.mock import patch

import psutil
import ray
from ray._private import ray_constants, utils
from ray._private.node import Node
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]
from ray.experimental.internal_kv import _internal_kv_put

from hidetect.errors import HidetectError, first_line
from hidetect.progress import console

# Ray's processes inherit these, and so does a child process that joins this cluster.
_ENVIRONMENT = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # on Linux too, this is what selects loopback
    "RAY_USAGE_STATS_ENABLED": "0",
    "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
    "NCCL_SOCKET_IFNAME": "lo",
}
_SYSTEM_CONFIG = {
    "enable_metrics_collection": False,
    "task_events_report_interval_ms": 0,
    "worker_niceness": 0,
}
_OBJECT_STORE_BYTES_PER_CORE = 64 * 2**20
_MIN_OBJECT_STORE_BYTES = 512 * 2**20
# A socket's path has at most 103 bytes, of which Ray's names and ours take 83.
_LONGEST_TEMP_FOLDER = 20
# Its input ends when the driver does. The kernel ends Ray's daemons then, and the workers follow,
# but Ray's agents would spend a minute trying to report that.
_WATCHDOG = """
import contextlib, shutil, sys, psutil
scratch, *ids = sys.argv[1:]
family = []
for id in ids:
    with contextlib.suppress(psutil.Error):
        family.append(psutil.Process(int(id)))
sys.stdin.read()
for process in family:
    with contextlib.suppress(psutil.Error):
        process.kill()
shutil.rmtree(scratch, ignore_errors=True)
"""


@contextmanager
def embedded_ray(show_logs: bool) -> Iterator[None]:
    """Start Ray, and end every process of it on the way out, also when this process is killed outright."""
    daemons: set[psutil.Process] = set()
    with _scratch_folder(keep=show_logs) as scratch, _private_settings():
        try:
            others = set(psutil.Process().children())
            try:
                _start(scratch, show_logs)
            except Exception as error:  # Ray raises plain Exception
                raise HidetectError(
                    f"Ray did not start on this machine: {first_line(error)} "
                    "If the machine is busy, try again. HIDETECT_RAY_LOGS=1 keeps Ray's logs."
                ) from None
            finally:
                daemons = set(psutil.Process().children()) - others
            with _watchdog(daemons, "" if show_logs else scratch):
                yield
        finally:
            _stop(daemons)


@contextmanager
def _watchdog(daemons: set[psutil.Process], scratch: str) -> Iterator[None]:
    ids = [str(process.pid) for daemon in daemons for process in (daemon, *daemon.children())]
    command = [sys.executable, "-P", "-c", _WATCHDOG, scratch, *ids]
    with subprocess.Popen(command, stdin=subprocess.PIPE, start_new_session=True) as watchdog:
        try:
            yield
        finally:
            watchdog.kill()


def _start(scratch: str, show_logs: bool) -> None:
    cores = int(utils.get_num_cpus())
    if hasattr(os, "sched_getaffinity"):
        cores = min(cores, len(os.sched_getaffinity(0)))
    # ray.init has no switches for these. The API server starts even without a dashboard, only to ask
    # the clouds' metadata addresses where it runs. The monitors serve autoscaling and log forwarding.
    unwanted = ["start_api_server", "start_monitor", *([] if show_logs else ["start_log_monitor"])]
    with ExitStack() as patches:
        for method in unwanted:
            patches.enter_context(patch.object(Node, method))
        # This selects the minimal node agent, which opens no ports and starts in a fraction of the time.
        patches.enter_context(patch.object(utils, "get_dashboard_dependency_error", return_value="unused"))
        ray.init(
            address="local",
            num_cpus=cores,
            object_store_memory=max(_MIN_OBJECT_STORE_BYTES, cores * _OBJECT_STORE_BYTES_PER_CORE),
            include_dashboard=False,
            log_to_driver=show_logs,
            _temp_dir=scratch,
            _system_config=dict(_SYSTEM_CONFIG),
        )
    # Ray Train would wait 40 s for the API server to register. An address with no host fails it at once.
    _internal_kv_put(ray_constants.DASHBOARD_ADDRESS, ":", namespace=ray_constants.KV_NAMESPACE_DASHBOARD)


def _stop(daemons: set[psutil.Process]) -> None:
    # Ray's own way asks each daemon in turn, takes seconds, and leaves the workers to notice by themselves.
    try:
        with patch.object(Node, "kill_all_processes"):
            ray.shutdown()
    finally:
        family = list(daemons)
        for daemon in daemons:
            with suppress(psutil.Error):
                daemon.suspend()  # so that it starts nothing after its children are listed
                family += daemon.children(recursive=True)
        for process in family:
            with suppress(psutil.Error):
                process.kill()
        psutil.wait_procs(list(daemons), timeout=5)


@contextmanager
def environment(settings: dict[str, str]) -> Iterator[None]:
    """Set variables for a while. Unlike patch.dict, this keeps what others set meanwhile."""
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def _private_settings() -> Iterator[None]:
    """Loopback only, and a token of this run's own, so that other users of the machine cannot join."""
    with (
        environment({**_ENVIRONMENT, "RAY_AUTH_TOKEN": secrets.token_hex(32)}),
        patch.object(ray_constants, "ENABLE_RAY_CLUSTER", False),  # Ray read its variable on import
    ):
        AuthenticationTokenLoader.instance().reset_cache()
        try:
            yield
        finally:
            AuthenticationTokenLoader.instance().reset_cache()


@contextmanager
def _scratch_folder(keep: bool) -> Iterator[str]:
    """A place for Ray's sockets and logs."""
    parent = os.environ.get("RAY_TMPDIR") or tempfile.gettempdir()
    short = len(os.fsencode(parent)) <= _LONGEST_TEMP_FOLDER
    folder = tempfile.mkdtemp(prefix="hidetect-", dir=parent if short else "/tmp")
    try:
        yield folder
    finally:
        if keep:
            console.print(f"Ray's logs are in {folder}/session_latest/logs")
        else:
            shutil.rmtree(folder, ignore_errors=True)
