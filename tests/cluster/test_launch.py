import ipaddress
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest
import ray

from clusters import free_ports, kill_tree
from hidetect.cluster.launch import capacity, connected, require, user_errors
from hidetect.errors import HidetectError

DRIVER = """
import json, os, sys, time
import ray  # before the launcher, which must not depend on coming first
from hidetect.cluster.launch import connected

@ray.remote
class Busy:
    def home(self):
        print("worker chatter")
        return os.environ["HOME"]

    def work(self):
        time.sleep(600)

with connected():
    actor = Busy.remote()
    home = ray.get(actor.home.remote())
    actor.work.remote()
    scratch = ray._private.worker._global_node.get_temp_dir_path()
    print(json.dumps({"home": home, "scratch": scratch}), flush=True)
    sys.stdin.read()
"""


@contextmanager
def driver(tmp_path, prefix=()):
    """A user's command with an embedded Ray: an empty home, a long TMPDIR and no settings of Ray's."""
    home, temp = tmp_path / "home", tmp_path / ("long" * 30)
    home.mkdir()
    temp.mkdir()
    env = {name: value for name, value in os.environ.items() if not name.startswith(("RAY_", "GLOO_"))}
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    command = [*prefix, sys.executable, "-c", DRIVER]
    env |= {"HOME": str(home), "TMPDIR": str(temp)}
    with subprocess.Popen(command, env=env, text=True, start_new_session=True, **pipes) as process:
        try:
            line = process.stdout.readline()
            assert line, process.stderr.read()
            yield process, json.loads(line), psutil.Process(process.pid).children(recursive=True)
        finally:
            kill_tree(process)


def survivors(processes, seconds=30):
    deadline = time.monotonic() + seconds
    while True:
        alive = []
        for process in processes:
            with suppress(psutil.NoSuchProcess):
                if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                    alive.append(process)
        if not alive or time.monotonic() > deadline:
            return alive
        time.sleep(0.1)


def is_loopback(text):
    address = ipaddress.ip_address(text)
    return (getattr(address, "ipv4_mapped", None) or address).is_loopback


def test_embedded_ray_is_quiet_private_and_tidy(tmp_path):
    trace = tmp_path / "trace"
    strace = ["strace", "-f", "-qq", "--seccomp-bpf", "-e", "trace=connect,sendto,sendmmsg", "-o", str(trace)]
    with driver(tmp_path, strace if shutil.which("strace") else ()) as (process, facts, family):
        sockets = [each for member in family for each in member.net_connections()]
        out, err = process.communicate("")
    assert (process.returncode, out, err) == (0, "", "")
    assert any(each.status == psutil.CONN_LISTEN for each in sockets)
    assert [each for each in sockets if not is_loopback(each.laddr.ip)] == []
    assert facts["home"] == str(tmp_path / "home")
    assert list((tmp_path / "home").iterdir()) == []
    assert not Path(facts["scratch"]).exists()
    assert survivors(family) == []
    if trace.exists():
        calls = trace.read_text()
        addresses = set(re.findall(r'(?:inet_addr\(|inet_pton\(AF_INET6, )"([^"]+)"', calls))
        assert addresses
        assert [address for address in addresses if not is_loopback(address)] == []
        assert "htons(53)" not in calls


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL], ids=lambda s: s.name)
def test_no_process_outlives_the_driver(tmp_path, ending):
    with driver(tmp_path) as (process, facts, family):
        # A terminal sends Ctrl-C to the whole process group.
        (os.killpg if ending == signal.SIGINT else os.kill)(process.pid, ending)
        assert process.wait(60) != 0
        assert len(family) > 2
        assert survivors(family) == []
        assert "SIGTERM received" not in process.stderr.read()
    assert not Path(facts["scratch"]).exists()


@pytest.mark.parametrize(
    ("address", "message"),
    [("127.0.0.1:{port}", "No Ray cluster answers"), ("http://127.0.0.1:{port}", "ray job submit")],
)
def test_a_wrong_address_is_one_line(address, message):
    code = "from hidetect.cluster.launch import connected\nwith connected(): pass"
    env = os.environ | {"RAY_ADDRESS": address.format(port=free_ports(1)[0])}
    result = subprocess.run([sys.executable, "-c", code], env=env, capture_output=True, text=True)
    assert re.match(f"hidetect.errors.HidetectError: .*{message}", result.stderr.splitlines()[-1])


def test_a_nested_connection_leaves_the_cluster_running(ray_cluster):
    with connected():
        cpus = capacity().cpus
    assert ray.is_initialized()
    require(cpus=cpus)
    with pytest.raises(HidetectError, match=f"Training needs {cpus + 1} CPUs"):
        require(cpus=cpus + 1, what="Training")


def test_a_workers_error_reaches_the_driver_as_itself(ray_cluster):
    @ray.remote(num_cpus=0)
    def fail(error):
        raise error

    with pytest.raises(HidetectError) as caught, user_errors():
        ray.get(fail.remote(HidetectError("Row 3 has no text.")))
    assert str(caught.value) == "Row 3 has no text."
    with pytest.raises(ray.exceptions.RayTaskError), user_errors():
        ray.get(fail.remote(KeyError("a bug keeps its traceback")))
