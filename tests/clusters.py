"""A real Ray cluster of two nodes on loopback, made as an operator would: by `ray start`."""

import os
import secrets
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

RAY = str(Path(sys.executable).with_name("ray"))
START_SECONDS = 120
# `ray start` adds a node only in multi-node mode, and that mode swaps 127.0.0.1 for the routable address.
RAY_ON_LOOPBACK = """
import sys
from ray._private import ray_constants, services, utils
from ray.scripts.scripts import main
ray_constants.ENABLE_RAY_CLUSTER = True
services.node_ip_address_from_perspective = lambda address=None: "127.0.0.1"
if sys.argv.pop(1) == "minimal":  # as in an install without the dashboard, which starts much sooner
    utils.get_dashboard_dependency_error = lambda: "unused"
main()
"""


@dataclass
class Cluster:
    env: dict  # for a client: joins as a driver, and lets `ray job submit` find the dashboard
    address: str
    dashboard: str | None  # its URL
    nodes: list  # a `ray start --block` process for each; the head is first

    def kill_node(self, index=1):
        """End a node as a power cut would."""
        kill_tree(self.nodes[index])


@contextmanager
def two_node_cluster(dashboard=False, cpus=(1, 1)):
    """`cpus` is what the head and the other node each offer."""
    with ExitStack() as stack:
        # Directly under /tmp, because a socket's path must be short.
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(dir="/tmp", ignore_cleanup_errors=True)))
        port, dashboard_port, client_port, *agent_ports = free_ports(5)
        address = f"127.0.0.1:{port}"
        url = f"http://127.0.0.1:{dashboard_port}" if dashboard else None
        env = {
            **{name: value for name, value in os.environ.items() if not name.startswith("RAY_")},
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
            "RAY_AUTH_TOKEN": secrets.token_hex(32),
            "RAY_TMPDIR": str(scratch),
            "AWS_EC2_METADATA_DISABLED": "true",
            "GLOO_SOCKET_IFNAME": "lo0" if sys.platform == "darwin" else "lo",
            "HF_HOME": os.environ.get("HF_HOME", str(Path.home() / ".cache/huggingface")),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
        }
        # A head asks the clouds' metadata addresses where it runs, unless its home holds this file.
        (scratch / "ray_bootstrap_config.yaml").write_text("{}")
        node_env = {
            **env,
            "HOME": str(scratch),
            "RAY_worker_niceness": "0",
            "RAY_health_check_period_ms": "1000",
        }
        head = [
            "--head",
            f"--port={port}",
            f"--include-dashboard={dashboard}",
            f"--dashboard-port={dashboard_port}",
            f"--ray-client-server-port={client_port}",
            "--disable-usage-stats",
        ]
        # A folder of its own, as on its own machine: in a shared one, each node deletes the other's job files.
        other = [f"--address={address}", f"--temp-dir={scratch}/other"]
        nodes = []
        for index, role in enumerate((head, other)):
            options = [
                "full" if dashboard else "minimal",
                "start",
                *role,
                f"--num-cpus={cpus[index]}",
                f"--dashboard-agent-listen-port={agent_ports[index]}",
            ]
            nodes.append(stack.enter_context(_node(options, node_env, scratch / f"node{index}.log")))
        env["RAY_ADDRESS"] = address
        if url:
            env["RAY_API_SERVER_ADDRESS"] = url
        yield Cluster(env, address, url, nodes)


@contextmanager
def _node(options, env, log):
    # Port 0 lets the system choose, so that two nodes on one machine do not clash.
    common = ["--block", "--object-store-memory=200000000", "--min-worker-port=0", "--max-worker-port=0"]
    with log.open("wb") as output:
        process = subprocess.Popen(
            [sys.executable, "-c", RAY_ON_LOOPBACK, *options, *common],
            env={**env, "PYTHONUNBUFFERED": "1"},
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
    try:
        deadline = time.monotonic() + START_SECONDS
        while "Ray runtime started" not in log.read_text():
            if process.poll() is not None or time.monotonic() > deadline:
                raise RuntimeError(f"ray start failed:\n{log.read_text()}")
            time.sleep(0.1)
        yield process
    finally:
        kill_tree(process)


def kill_tree(process):
    """Kill a Popen of ours and its descendants, each by its id."""
    if process.poll() is not None:
        return
    family, found = [], [psutil.Process(process.pid)]
    while found:
        member = found.pop()
        with suppress(psutil.Error):
            member.suspend()  # so that it starts nothing after its children are listed
            family.append(member)
            found += member.children()
    for member in family:
        with suppress(psutil.Error):
            member.kill()
    process.wait()


def free_ports(count):
    with ExitStack() as stack:
        sockets = [stack.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [each.getsockname()[1] for each in sockets]
