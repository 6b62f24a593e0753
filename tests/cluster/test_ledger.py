from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidetect.cluster.chunks import cut
from hidetect.cluster.claims import claim_output, claimed, was_claimed_with
from hidetect.cluster.ledger import Ledger, Receipt, chunk_file
from hidetect.errors import HidetectError
from hidetect.storage.files import locate, write_bytes


@pytest.fixture(params=["local", "s3"])
def out(request, tmp_path):
    return locate(tmp_path / "out[1]" if request.param == "local" else f"{request.getfixturevalue('s3')}/out")


def commit(out, key, index, last):
    name = chunk_file("rows", key, index)
    write_bytes(out / name, b"rows")
    receipt = Receipt(key, index, last, [name], {"rows": 10})
    receipt.commit(out)
    return receipt


@given(st.lists(st.integers(0, 3000)), st.integers(1, 5000))
def test_chunks_hold_every_item_once_in_order(lengths, limit):
    items = [SimpleNamespace(text="x" * length) for length in lengths]
    chunks = list(cut("k", items, limit))
    assert [item for chunk in chunks for item in chunk.items] == items
    assert [(c.index, c.last) for c in chunks] == [(i, i == len(chunks) - 1) for i in range(len(chunks))]
    assert all(sum(len(item.text) for item in chunk.items[:-1]) < limit for chunk in chunks)


def test_items_without_text_are_cut_by_count():
    assert max(len(chunk.items) for chunk in cut("k", range(100_000), 1_000_000)) == 5000


def test_other_settings_are_refused_once_there_is_work(out):
    claim_output(out, {"rates": {"typo": 0.5}})
    claim_output(out, {"rates": {"typo": 0.1}, "methods": ("a", "b")})
    commit(out, "a", 0, True)
    claim_output(out, {"rates": {"typo": 0.1}, "methods": ["a", "b"]})
    with pytest.raises(HidetectError, match=r"\(rates.typo was 0.1, now 0.2\)"):
        claim_output(out, {"rates": {"typo": 0.2}, "methods": ["a", "b"]})


def test_a_run_from_before_a_setting_existed_resumes_with_its_old_value(out):
    claim_output(out, {"rates": {"typo": 0.5}})
    commit(out, "a", 0, True)
    old = {"rates": {"typo": 0.1, "swap": 1}}
    assert was_claimed_with(out, {"rates": {"typo": 0.5, "swap": 2}})
    assert not was_claimed_with(out, old)
    claim_output(out, {"rates": {"typo": 0.5, "swap": 1}}, unrecorded=old)
    with pytest.raises(HidetectError, match=r"\(rates.swap was 1, now 2\)"):
        claim_output(out, {"rates": {"typo": 0.5, "swap": 2}}, unrecorded=old)


def test_someone_elses_folder_or_file_is_refused(out):
    write_bytes(out / "deep/thesis.txt", b"mine")
    for place in (out, out / "deep/thesis.txt"):
        with pytest.raises(HidetectError, match="did not write"):
            claim_output(place, {})
    assert (out / "deep/thesis.txt").read_bytes() == b"mine"


def test_a_missing_bucket_is_one_line(s3):
    with pytest.raises(HidetectError, match=f"^Cannot write to {s3}-typo/out: .*bucket.*again.$"):
        claim_output(locate(f"{s3}-typo/out"), {})


def test_a_claim_without_work_leaves_nothing(out):
    with pytest.raises(KeyboardInterrupt), claimed(out, {}):
        Ledger(out, ["a"], 100)
        raise KeyboardInterrupt
    assert not out.exists()


def test_a_chunk_counts_once_and_a_shard_ends_in_any_order(out):
    ledger = Ledger(out, ["a"], 100)
    last = commit(out, "a", 2, True)
    assert [ledger.add(last), ledger.add(last)] == [True, False]
    commit(out, "a", 0, False)  # the driver died before it heard of this one

    ledger = Ledger(out, ["a"], 999)
    assert (ledger.committed("a"), ledger.finished, ledger.chunk_characters) == ({0, 2}, set(), 100)
    ledger.add(commit(out, "a", 1, False))
    commit(out, "a", 1, False)  # a retry that landed late

    for each in (ledger, Ledger(out, ["a"], 100)):
        assert (each.finished, each.counts) == ({"a"}, {"rows": 30})


def test_a_vanished_shards_files_go_and_lost_files_are_redone(out):
    ledger = Ledger(out, ["a", "a-1", "b"], 100)
    for key in ("a", "a-1", "b"):
        ledger.add(commit(out, key, 0, True))
    write_bytes(out / "notes/mine-000000.parquet", b"the user's")
    (out / chunk_file("rows", "b", 0)).unlink()

    ledger = Ledger(out, ["a-1", "b"], 100)
    assert (ledger.finished, ledger.counts) == ({"a-1"}, {"rows": 10})
    assert [path.name for path in (out / "rows").iterdir()] == ["a-1-000000.parquet"]
    assert (out / "notes/mine-000000.parquet").exists()
