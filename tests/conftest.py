import io
import logging
import os
import sys
import uuid
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from hidetect.cli.main import main

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")

SHARED = Path(__file__).parent.parent.parent / "shared"


@pytest.fixture(scope="session", autouse=True)
def _environment(tmp_path_factory):
    """Set before Ray starts, so that its workers inherit it. No S3 client ever looks beyond loopback."""
    from moto.server import ThreadedMotoServer

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    server = ThreadedMotoServer("127.0.0.1", 0, verbose=False)
    server.start()
    with pytest.MonkeyPatch.context() as patch:
        for name in ("RAY_ADDRESS", "AWS_PROFILE", "AWS_SESSION_TOKEN", "AWS_ENDPOINT_URL_S3"):
            patch.delenv(name, raising=False)
        patch.setenv("AWS_ENDPOINT_URL", "http://127.0.0.1:{1}".format(*server.get_host_and_port()))
        patch.setenv("AWS_ACCESS_KEY_ID", "test")
        patch.setenv("AWS_SECRET_ACCESS_KEY", "test")
        patch.setenv("AWS_DEFAULT_REGION", "us-east-1")
        patch.setenv("AWS_EC2_METADATA_DISABLED", "true")
        patch.setenv("HIDETECT_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield
    server.stop()


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the shared corpora and schemas are not beside this checkout")
    return SHARED


@pytest.fixture(scope="session")
def ray_cluster(_environment):
    """One embedded cluster for the whole session. Subprocesses join it through RAY_ADDRESS."""
    import ray

    from hidetect.cluster.launch import connected

    with connected(), pytest.MonkeyPatch.context() as patch:
        patch.setenv("RAY_ADDRESS", ray.get_runtime_context().gcs_address)
        yield os.environ["RAY_ADDRESS"]


@pytest.fixture
def s3():
    import fsspec

    bucket = f"test-{uuid.uuid4().hex[:12]}"
    fsspec.filesystem("s3").mkdir(bucket)
    return f"s3://{bucket}"


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    from tiny_models import save_tiny_encoder

    return save_tiny_encoder(tmp_path_factory.mktemp("encoder"))


@pytest.fixture(scope="session")
def tiny_tagger(tmp_path_factory, tiny_encoder):
    from tiny_models import save_tiny_tagger

    return save_tiny_tagger(tmp_path_factory.mktemp("tagger"), tiny_encoder)


@pytest.fixture(scope="session")
def tiny_detector(tmp_path_factory, tiny_encoder):
    from tiny_models import save_tiny_detector

    return save_tiny_detector(tmp_path_factory.mktemp("models") / "tiny", tiny_encoder)


@pytest.fixture
def run_cli(capsys, monkeypatch):
    def run(*arguments, input=None):
        if input is not None:
            data = input.encode() if isinstance(input, str) else input
            monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(data)))
        capsys.readouterr()
        with pytest.raises(SystemExit) as ended:
            main([str(argument) for argument in arguments])
        out, err = capsys.readouterr()
        return SimpleNamespace(code=ended.value.code, out=out, err=err)

    return run
