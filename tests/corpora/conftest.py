import json

import pytest

from hidetect.corpora.read import CorpusConfig, plan_corpus, read_rows


@pytest.fixture
def write(tmp_path):
    """Save text, or dicts as JSON lines, below tmp_path."""

    def write(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else "\n".join(map(json.dumps, content)), "utf-8")
        return path

    return write


@pytest.fixture(scope="session")
def rows_of():
    def rows_of(source, **settings):
        config = CorpusConfig(**settings)
        return [row for shard in plan_corpus(str(source), config) for row in read_rows(shard, config)]

    return rows_of
