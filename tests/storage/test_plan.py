import gzip
import json
import tracemalloc

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st
from upath import UPath

from hidetect.errors import HidetectError
from hidetect.storage import plan, streams
from hidetect.storage.plan import plan_shards
from hidetect.storage.read import read_records
from hidetect.storage.records import ReadOptions


def lines(texts):
    return "".join(json.dumps({"text": text}, ensure_ascii=False) + "\n" for text in texts)


def names(source, **options):
    return [part.name for shard in plan_shards(str(source), **options) for part in shard.files]


def test_folders_globs_and_files(save, tmp_path):
    junk = [".git/a.txt", "_progress/a.json", "b/_SUCCESS", "~$a.docx", "out/results/a.parquet"]
    for name in ["a.txt", "b/c.txt", "b/d [1]/e.md", "outside.txt", *junk]:
        save(name, "x")
    everything = ["a.txt", "b/c.txt", "b/d [1]/e.md", "outside.txt"]
    assert names(tmp_path, exclude=UPath(tmp_path / "out")) == everything
    assert names(tmp_path / "**/*.txt") == ["a.txt", "b/c.txt", "outside.txt"]
    assert names(tmp_path / "[b]") == ["b/c.txt", "b/d [1]/e.md"]
    assert names(tmp_path / "b/d [1]") == names(tmp_path / "b/d [1]/e.md") == ["e.md"]


def test_links_are_followed_but_not_in_circles(read, save, tmp_path):
    save("store/a.txt", "stored")
    source = save("source/b.txt", "own").parent
    (source / "file.txt").symlink_to(tmp_path / "store/a.txt")
    (source / "folder").symlink_to(tmp_path / "store")
    (tmp_path / "store/back").symlink_to(source)
    found = {record.id: record.text for record in read(source)}
    assert found == {"b.txt": "own", "file.txt": "stored", "folder/a.txt": "stored"}


def test_nothing_to_read(save, tmp_path):
    with pytest.raises(HidetectError, match="No files at"):
        plan_shards(str(tmp_path / "missing.txt"))
    with pytest.raises(HidetectError, match=r"a\.xlsx.*The formats are"):
        plan_shards(str(save("a.xlsx", "x")))
    with pytest.raises(HidetectError, match="Cannot list"):
        plan_shards("nonsense://bucket/key")


def test_an_unknown_format_among_others_is_a_reject(read, save, tmp_path):
    save("a.txt", "x")
    save("b.xlsx", "x")
    assert read(tmp_path)[1].reason == "unsupported_format"


@given(st.lists(st.text("aé\u2028\n", max_size=30), min_size=6, max_size=12), st.integers(7, 70), st.booleans())
def test_byte_ranges_give_each_line_once(read, tmp_path_factory, texts, size, windows):
    path = tmp_path_factory.mktemp("ranges") / "a.jsonl"
    content = lines(texts)
    path.write_bytes((f"\ufeff{content}".replace("\n", "\r\n").rstrip() if windows else content).encode())
    found = []
    for range_bytes in (size, 71):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(plan, "RANGE_BYTES", range_bytes)
            assert len(plan_shards(str(path))) > 1
            found.append(read(path))
    assert [record.text for record in found[0]] == texts
    assert found[0] == found[1]


@pytest.mark.parametrize(
    "write",
    [
        lambda texts: lines(texts).encode("utf-16"),
        lambda texts: gzip.compress(lines(texts).encode()),
        lambda texts: json.dumps([{"text": text} for text in texts], indent=1).encode(),
    ],
    ids=["utf-16", "packed", "list"],
)
def test_a_large_file_that_cannot_be_entered_midway_is_read_once(read, save, monkeypatch, write):
    monkeypatch.setattr(plan, "RANGE_BYTES", 100)
    texts = [str(number**3) for number in range(100)]
    assert [record.text for record in read(save("a.jsonl", write(texts)))] == texts


def test_parquet_is_split_by_row_group(read, tmp_path, monkeypatch):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"text": [str(number) for number in range(500)]}), path, row_group_size=50)
    whole = read(path)
    monkeypatch.setattr(plan, "RANGE_BYTES", 1000)
    sizes = [len(list(read_records(shard, ReadOptions()))) for shard in plan_shards(str(path))]
    assert max(sizes) < 250
    assert read(path) == whole
    path.write_bytes(path.read_bytes()[:-100])
    assert [reject.reason for reject in read(path)] == ["damaged_file"]


def test_small_files_are_grouped_and_changes_stay_local(save, tmp_path):
    for number in range(400):
        save(f"{number:03}.txt", "x")
    before = plan_shards(str(tmp_path))
    keys = {shard.key for shard in before}
    assert 3 < len(before) < 20

    save("200b.txt", "new")
    assert len(keys - {shard.key for shard in plan_shards(str(tmp_path))}) <= 2
    earlier = [[part.key for part in shard.files] for shard in before]
    [new] = [shard for shard in plan_shards(str(tmp_path), earlier=earlier) if shard.key not in keys]
    assert [part.name for part in new.files] == ["200b.txt"]

    save("000.txt", "y")
    assert keys - {shard.key for shard in plan_shards(str(tmp_path), earlier=earlier)} == {before[0].key}


def test_memory_does_not_grow_with_the_file(save):
    path = save("a.jsonl.gz", gzip.compress(lines(["x" * 10_000]).encode() * 3000, 1))
    [shard] = plan_shards(str(path))
    tracemalloc.start()
    try:
        characters = sum(len(record.text) for record in read_records(shard, ReadOptions()))
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert characters == 30_000_000
    assert peak < 3_000_000


def test_s3_gives_what_the_folder_gives(read, save, tmp_path, s3, monkeypatch):
    monkeypatch.setattr(plan, "RANGE_BYTES", 600)
    save("a/b.jsonl", lines(map(str, range(100))))
    save("c.csv.gz", gzip.compress(b"text\nx\n"))
    save("empty.txt", "")
    pq.write_table(pa.table({"text": ["x", "y"]}), tmp_path / "d.parquet", row_group_size=1)
    bucket = UPath(s3)
    for name in set(names(tmp_path)):
        (bucket / "in" / name).write_bytes((tmp_path / name).read_bytes())
    (bucket / "input-of-another-job.txt").write_bytes(b"x")
    assert read(bucket / "in") == read(tmp_path)
    assert read(f"{bucket}/in/*.gz".replace("//in", "/in")) == read(tmp_path / "*.gz")
    assert "a/b.jsonl" not in names(bucket / "in", exclude=bucket / "in/a")


@pytest.mark.parametrize("suffix", ["jsonl", "parquet"])
def test_a_store_that_fails_midway_raises_and_rejects_nothing(s3, tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(streams, "_REQUEST_BYTES", 100_000)
    texts = [f"{number:>1000}" for number in range(1000)]
    local, remote = tmp_path / "a", UPath(s3) / f"a.{suffix}"
    if suffix == "parquet":
        pq.write_table(pa.table({"text": texts}), local, row_group_size=200, compression="none")
    else:
        local.write_text(lines(texts))
    remote.write_bytes(local.read_bytes())
    records = read_records(plan_shards(str(remote))[0], ReadOptions())
    seen = [next(records)]
    remote.unlink()
    with pytest.raises(streams.UnreachableError, match="Cannot read s3://"):
        seen.extend(records)
    assert [record.text for record in seen] == texts[: len(seen)]
