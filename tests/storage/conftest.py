import pytest

from hidetect.storage.plan import plan_shards
from hidetect.storage.read import read_records
from hidetect.storage.records import ReadOptions


@pytest.fixture(scope="session")
def read():
    """Every record and reject of a source."""

    def read(source, **options):
        shards = plan_shards(str(source))
        return [record for shard in shards for record in read_records(shard, ReadOptions(**options))]

    return read


@pytest.fixture
def save(tmp_path):
    def save(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return save
