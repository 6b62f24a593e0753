import csv
import gzip
import io
import json
import random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hidetect.errors import HidetectError
from hidetect.storage import csv_files, documents, streams
from hidetect.storage.plan import plan_shards
from hidetect.storage.read import check_fields
from hidetect.storage.records import ReadOptions, Record, Reject

PAIRS = [("007", "The café’s “menu”, in full;\nand a second line."), ("2", 'She said "no".'), ("3", "Last")]
ROWS = [{"id": key, "text": text} for key, text in PAIRS]


def as_csv(rows, delimiter=","):
    out = io.StringIO()
    csv.writer(out, delimiter=delimiter, lineterminator="\n").writerows(rows)
    return out.getvalue()


def as_lines(rows):
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def zstd(data):
    return pa.compress(data, "zstd", asbytes=True)


def pairs(records):
    return [(r.id, r.text) if isinstance(r, Record) else (r.position, r.reason) for r in records]


LAYOUTS = {
    "a.jsonl": as_lines(ROWS),
    "lines.json": as_lines(ROWS),
    "list.json": json.dumps(ROWS, indent=2, ensure_ascii=False),
    "list.jsonl": json.dumps(ROWS),
    "wrapped.json": json.dumps({"version": 1, "data": ROWS}),
    "indented.jsonl": "\n".join(json.dumps(row, indent=2) for row in ROWS),
    "blank.jsonl": as_lines(ROWS).replace("}\n", "}\n\n  \n"),
    "a.csv": as_csv([("id", "text"), *PAIRS]),
    "a.tsv": as_csv([("id", "text"), *PAIRS], "\t"),
    "semicolons.csv": "sep=;\n" + as_csv([("ID", " Text "), *PAIRS], ";"),
    "titled.CSV": as_csv([("Text", ""), ("Saved on", "Monday"), ("", ""), ("id", "text"), *PAIRS, ("", "")]),
    "joined.csv": as_csv([("id", "text"), PAIRS[0], ("id", "text"), *PAIRS[1:]]),
}
SAVED = {
    "utf-8": str.encode,
    "bom": lambda text: text.encode("utf-8-sig"),
    "utf-16": lambda text: text.encode("utf-16"),
    "utf-16-be": lambda text: text.encode("utf-16-be"),
    "windows-1252": lambda text: text.encode("cp1252"),
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "zstd in two frames": lambda text: zstd(text.encode()[:20]) + zstd(text.encode()[20:]),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_layout_reads_the_same_however_it_was_saved(read, save, form):
    found = {name: pairs(read(save(name, SAVED[form](text)))) for name, text in LAYOUTS.items()}
    assert found == dict.fromkeys(LAYOUTS, PAIRS)


@given(st.lists(st.text(st.characters(codec="utf-8", exclude_characters="\r"), min_size=1), max_size=5))
def test_any_text_survives_jsonl_and_csv(read, tmp_path_factory, texts):
    expected = [(f"r{number}", text) for number, text in enumerate(texts)]
    folder = tmp_path_factory.mktemp("round")
    (folder / "a.csv").write_bytes(as_csv([("id", "text"), *expected]).encode())
    (folder / "b.jsonl").write_bytes(as_lines({"id": key, "text": text} for key, text in expected).encode())
    assert pairs(read(folder)) == expected * 2


@given(
    st.binary(max_size=200),
    st.sampled_from(["csv", "jsonl", "json", "parquet", "wet", "html", "docx", "pdf"]),
)
def test_arbitrary_bytes_give_records_or_rejects_that_can_be_stored(read, tmp_path_factory, data, suffix):
    path = tmp_path_factory.mktemp("noise") / f"a.{suffix}"
    path.write_bytes(data)
    for record in read(path):
        assert (record.detail if isinstance(record, Reject) else record.id + record.text).encode()


def test_awkward_json_values(read, save):
    lines = [
        '{"id": 123456789012345678901234567890, "text": "a\u2028b\u0085c", "score": NaN}',
        r'{"id": 7.0, "text": "half \ud83d, whole \ud83d\ude00"}',
        '{"id": null, "text": ""}',
    ]
    assert pairs(read(save("a.jsonl", "\n".join(lines)))) == [
        ("123456789012345678901234567890", "a\u2028b\u0085c"),
        ("7", "half \ufffd, whole 😀"),
        ("a.jsonl:3", ""),
    ]


def test_a_bad_line_costs_only_itself(read, save):
    lines = [
        b'[{"torn',
        b"[1]",
        b'{"text": 5}',
        b"[" * 100_000,
        b'{"text": "caf\xe9"}',
        '{"text": "é"}'.encode(),
    ]
    lines.append(b'{"other": "x"}')
    assert pairs(read(save("a.jsonl", b"\n".join(lines)))) == [
        (1, "bad_json"),
        (2, "bad_json"),
        (3, "no_text"),
        (4, "bad_json"),
        ("a.jsonl:5", "café"),
        ("a.jsonl:6", "é"),
        (7, "no_text"),
    ]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.csv", "id,text\n1,cut, short\n2,whole\n", [(2, "bad_row"), ("2", "whole")]),
        ("a.csv", 'id,text\n1,"a "b" c"\n2,whole\n3,"torn', [(2, "bad_row"), ("2", "whole"), (4, "bad_row")]),
        ("a.csv", "text\nOne, two; three\n", [("a.csv:2", "One, two; three")]),
        ("a.csv", 'id, text\n1, "a, b"\n', [("1", "a, b")]),
        ("a.csv", "id,text\n1," + "x" * 300_000, [("1", "x" * 300_000)]),
        (
            "a.tsv",
            'id\ttext\n1\t"Go," I said.\n2\t"Open\n3\tEnd\n',
            [("1", '"Go," I said.'), ("2", '"Open'), ("3", "End")],
        ),
    ],
    ids=["extra cell", "stray quotes", "one column", "padded", "long cell", "unquoted tsv"],
)
def test_awkward_csv(read, save, name, content, expected):
    assert pairs(read(save(name, content))) == expected


@pytest.mark.parametrize("pack", [gzip.compress, zstd])
def test_a_torn_archive_gives_what_it_holds_and_one_reject(read, save, pack):
    texts = [random.Random(seed).randbytes(200).hex() for seed in range(2000)]
    packed = pack(as_lines({"text": text} for text in texts).encode())
    *records, reject = read(save("a.jsonl.gz", packed[: len(packed) * 3 // 4]))
    assert len(records) > 1000
    assert [record.text for record in records] == texts[: len(records)]
    assert (reject.reason, reject.position) == ("damaged_file", len(records) + 1)


def test_oversize_records_are_rejected_and_reading_goes_on(read, save, monkeypatch):
    monkeypatch.setattr(streams, "MAX_RECORD_BYTES", 1000)
    monkeypatch.setattr(csv_files, "MAX_RECORD_BYTES", 1000)
    monkeypatch.setattr(documents, "MAX_TEXT_CHARACTERS", 100)
    texts = ["x" * 5000, "x" * 101, "fits"]
    assert pairs(read(save("a.jsonl", as_lines({"text": text} for text in texts)))) == [
        (1, "too_large"),
        (2, "too_large"),
        ("a.jsonl:3", "fits"),
    ]
    assert pairs(read(save("a.csv", "\n".join(["text", *texts])))) == [
        (2, "too_large"),
        (3, "too_large"),
        ("a.csv:4", "fits"),
    ]


def test_nested_fields_and_carried_columns(read, save, tmp_path):
    rows = [{"Key": 1, "meta": {"Body": "words"}, "year": 2020}]
    save("a.jsonl", as_lines(rows))
    pq.write_table(pa.Table.from_pylist(rows), tmp_path / "b.parquet")
    options = {"text_field": "meta.body", "id_field": "key"}
    assert pairs(read(tmp_path, **options)) == [("1", "words")] * 2
    assert [record.fields["year"] for record in read(tmp_path, **options, keep_fields=True)] == [2020] * 2


def test_parquet_text_that_is_not_utf8(read, tmp_path):
    pq.write_table(pa.table({"text": pa.array([b"caf\xe9", None]).view(pa.string())}), tmp_path / "a.parquet")
    assert pairs(read(tmp_path)) == [("a.parquet:1", "café"), (2, "no_text")]


def test_a_damaged_row_group_costs_only_its_rows(read, tmp_path):
    path = tmp_path / "a.parquet"
    pq.write_table(pa.table({"text": ["one", "two", "three"]}), path, row_group_size=1)
    start = pq.read_metadata(path).row_group(1).column(0).dictionary_page_offset
    data = path.read_bytes()
    path.write_bytes(data[:start] + b"\xff" * 20 + data[start + 20 :])
    assert pairs(read(path)) == [("a.parquet:1", "one"), (2, "damaged_file"), ("a.parquet:3", "three")]


def test_wet(read, save):
    def record(kind, body):
        head = f"WARC/1.0\r\nWARC-Type: {kind}\r\nWARC-Record-ID: <urn:{len(body)}>\r\n"
        head += f"WARC-Target-URI: https://example.com/\r\nContent-Length: {len(body.encode())}\r\n\r\n"
        return f"{head}{body}\r\n\r\n".encode()

    parts = [
        record("warcinfo", "about"),
        record("conversion", "A café."),
        record("conversion", "A later page."),
    ]
    packed = b"".join(map(gzip.compress, parts))
    records = read(save("a.warc.wet.gz", packed), keep_fields=True)
    assert pairs(records) == [("<urn:7>", "A café."), ("<urn:13>", "A later page.")]
    assert records[0].fields["url"] == "https://example.com/"
    for torn in (packed[:-30], b"".join(parts)[:-10], b"".join(parts)[:-60]):
        assert pairs(read(save("torn.wet", torn))) == [("<urn:7>", "A café."), (2, "damaged_file")]
    assert pairs(read(save("other.wet", "Not an archive at all.\n"))) == [(1, "damaged_file")]


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        (
            "a.jsonl",
            '{"key": 1, "meta": {"body": "x"}}',
            {},
            "no field 'text'.*--text-field: 'key', 'meta.body'",
        ),
        ("a.jsonl", '{"text": "x"}', {"id_field": "key"}, "no field 'key'.*--id-field: 'text'"),
        ("a.csv", "Essays\nkey;body\n1;a, b, c, d.\n", {}, "'key', 'body'"),
        ("a.csv", "key,kind,body\n1,text,a\n2,text,b\n", {}, "'key', 'kind', 'body'"),
    ],
)
def test_a_wrong_field_name_lists_the_fields(save, name, content, options, message):
    with pytest.raises(HidetectError, match=message):
        check_fields(plan_shards(str(save(name, content))), ReadOptions(**options))


def test_one_odd_first_record_is_no_wrong_field_name(read, save):
    path = save("a.jsonl", '{"header": true}\n{"text": "x"}\n')
    check_fields(plan_shards(str(path)), ReadOptions())
    assert pairs(read(path)) == [(1, "no_text"), ("a.jsonl:2", "x")]
