import asyncio
import io
import json
import re
import tempfile
import zipfile

import docx
import httpx2
import pytest
from fastapi.testclient import TestClient
from hypothesis import given
from hypothesis import strategies as st

from hidetect import Detector
from hidetect.web.batching import StageError, StageLink
from hidetect.web.schemas import EXAMPLES, Detection
from samples import machine_text, plain_text
from served import assert_same_answers, local_app

LOOPBACK = "http://127.0.0.1"
ELSEWHERE = "http://192.0.2.1"  # only a label on in-process requests: no socket is opened
JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def client(saved, links):
    with TestClient(local_app(saved, links, body_bytes=2_000_000, texts=20), LOOPBACK) as client:
        yield client


@pytest.fixture(scope="module")
def detector(tiny_detector):
    return Detector.load(tiny_detector, threads=1)


def test_answers_are_the_librarys(client, detector, saved):
    book = f"{plain_text(3, 3000)}\n\n{machine_text(4, 1500)}"
    texts = [plain_text(1), machine_text(2), book, "", "Too short.", f"😀 \ud800 {machine_text(5)}"]
    answer = client.post("/v1/detect", content=json.dumps({"texts": texts}), headers=JSON).json()
    assert_same_answers(answer["results"], detector.detect(texts))
    assert {result["verdict"] for result in answer["results"]} == {"human", "ai", "mixed", "unknown"}
    assert Detection.model_validate(answer).model == saved.name


def test_ids_and_fpr_are_honoured(client, detector):
    answer = client.post("/v1/detect", json={"text": machine_text(1), "ids": [7], "fpr": 0.2}).json()
    assert answer["fpr"] == 0.2
    assert_same_answers(answer["results"], detector.detect([machine_text(1)], ["7"], 0.2))


def test_no_texts_give_no_results(client):
    assert client.post("/v1/detect", json={"texts": []}).json()["results"] == []


@pytest.mark.parametrize("example", EXAMPLES.values())
def test_the_documented_examples_work(client, example):
    assert client.post("/v1/detect", json=example["value"]).json()["results"][0]["reason"] is None


@pytest.mark.parametrize(
    ("body", "named"),
    [
        ("{}", "`text` or `texts`"),
        ('{"text": "secret", "texts": []}', "`text` or `texts`"),
        ('{"texts": ["secret", 2]}', "texts.1:"),
        ('{"texts": "secret"}', "texts:"),
        ('{"txet": "secret"}', "txet:"),
        ('{"texts": ["secret"], "ids": []}', "`ids` has 0"),
        ('{"text": "secret", "ids": [null]}', "ids.0:"),
        ('{"text": "secret", "fpr": NaN}', "fpr"),
        ('{"text": "secret", "fpr": 1e-9}', "fpr"),
        ('{"text": "secret", "fpr": 5e-324}', "fpr"),
        ('{"text": "secret', "not valid JSON"),
        (b'{"text": "secret\xff"}', "body:"),
        pytest.param("[" * 100_000, "body:", id="deep"),
        ("", "body:"),
    ],
)
def test_bad_input_is_named_and_not_quoted(client, body, named):
    response = client.post("/v1/detect", content=body, headers=JSON)
    assert response.status_code == 422
    assert named in response.json()["detail"]
    assert "secret" not in response.text


def test_a_missing_content_type_is_named(client):
    assert "Content-Type" in client.post("/v1/detect", content='{"text": "a"}').json()["detail"]


ANY_TEXT = st.text(st.characters(exclude_categories=()), max_size=60)
ANY_VALUE = st.recursive(st.none() | st.booleans() | st.integers() | st.floats() | ANY_TEXT, st.lists, max_leaves=4)


@given(st.dictionaries(st.sampled_from(["text", "texts", "ids", "fpr"]) | ANY_TEXT, ANY_VALUE, max_size=2))
def test_no_body_breaks_the_server(client, body):
    assert client.post("/v1/detect", content=json.dumps(body), headers=JSON).status_code in (200, 422)


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (lambda: json.dumps({"texts": ["a"] * 21}), "limit is 20"),
        (lambda: b" " * 2_000_001, "2,000,000 bytes"),
        (lambda: iter([b" " * 1_000_000] * 3), "2,000,000 bytes"),  # chunked, so of no stated length
    ],
)
def test_too_much_is_refused_with_the_limit(client, content, limit):
    response = client.post("/v1/detect", content=content(), headers=JSON)
    assert (response.status_code, limit in response.text) == (413, True)


def word_file(text):
    document, file = docx.Document(), io.BytesIO()
    document.add_paragraph(text)
    document.save(file)
    return file.getvalue()


@pytest.mark.parametrize(("name", "encode"), [("a.txt", str.encode), ("é.docx", word_file)])
def test_an_upload_is_judged_and_returned(client, detector, name, encode):
    answer = client.post("/v1/detect/file", files={"file": (name, encode(machine_text(1)))}).json()
    assert answer["text"].split() == machine_text(1).split()
    assert_same_answers(answer["results"], detector.detect([answer["text"]], [name]))


def test_a_large_upload_never_reaches_the_disk(client, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", "/nowhere")
    page = f"<!--{'x' * 1_500_000}--><p>{plain_text(1)}</p>"
    assert client.post("/v1/detect/file", files={"file": ("a.html", page)}).status_code == 200


def test_bad_uploads_are_refused(client):
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        with archive.open("word/document.xml", "w") as member:
            for _ in range(300):
                member.write(bytes(1_000_000))
        archive.writestr("[Content_Types].xml", "")
    assert client.post("/v1/detect/file", files={"file": ("a.docx", packed.getvalue())}).status_code == 413
    assert client.post("/v1/detect/file", files={"file": ("a.pdf", b"%PDF-1.7 cut")}).status_code == 422
    assert client.post("/v1/detect/file", data={"fpr": "0.1"}).json()["detail"].startswith("file:")


def test_a_full_server_refuses_and_recovers(saved, links):
    async def crowd():
        entered, release = asyncio.Event(), asyncio.Event()

        async def held(part):
            entered.set()
            await release.wait()
            return await links[0].score(part.windows)

        app = local_app(saved, [StageLink(held, 1024), links[1]], open_requests=1)
        async with httpx2.AsyncClient(transport=httpx2.ASGITransport(app), base_url=LOOPBACK) as client:
            body = {"text": plain_text(1)}
            first = asyncio.create_task(client.post("/v1/detect", json=body))
            await entered.wait()
            refused = await client.post("/v1/detect", json=body)
            assert (refused.status_code, refused.headers["Retry-After"]) == (429, "2")
            assert "hidetect_open_requests 1.0" in (await client.get("/metrics")).text
            release.set()
            assert (await first).status_code == 200
            assert (await client.post("/v1/detect", json=body)).status_code == 200

    asyncio.run(crowd())


def test_a_failed_stage_is_a_503(saved, links):
    async def down(_):
        raise StageError("It is down.")

    client = TestClient(local_app(saved, [StageLink(down, 1024), links[1]]), LOOPBACK)
    response = client.post("/v1/detect", json={"text": plain_text(1)})
    assert (response.status_code, response.json()) == (503, {"detail": "It is down."})


@pytest.mark.parametrize(
    ("key", "address", "header", "status"),
    [
        (None, LOOPBACK, "", 200),
        (None, ELSEWHERE, "", 403),
        (None, ELSEWHERE, "Bearer ", 403),
        ("sesame", LOOPBACK, "", 401),
        ("sesame", ELSEWHERE, "Bearer sésame", 401),
        ("sesame", ELSEWHERE, "Bearer sesame", 200),
    ],
)
def test_only_loopback_needs_no_key(saved, links, key, address, header, status):
    headers = {"Authorization": header.encode(), "Host": "localhost"}
    client = TestClient(local_app(saved, links, key), address, headers=headers)
    assert client.post("/v1/detect", json={"text": ""}).status_code == status
    assert [client.get(path).status_code for path in ("/v1/model", "/metrics")] == [status] * 2
    assert [client.get(path).status_code for path in ("/", "/healthz", "/static/page.js")] == [200] * 3


def test_the_model_route_describes_the_detector_and_the_limits(client, saved):
    described = client.get("/v1/model", params={"fpr": 0.2}).json()
    assert (described["fingerprint"], described["fpr"]) == (saved.fingerprint, 0.2)
    assert (described["detector"], described["limits"]["texts"]) == (saved.describe(), 20)
    for fpr in (3, 5e-324, "nan"):
        assert client.get("/v1/model", params={"fpr": fpr}).status_code == 422
        assert client.post("/v1/detect/file", files={"file": ("a", "")}, data={"fpr": fpr}).status_code == 422


def test_metrics_count_requests_and_verdicts(saved, links):
    client = TestClient(local_app(saved, links), LOOPBACK)
    (result, _) = client.post("/v1/detect", json={"texts": [machine_text(1)] * 2}).json()["results"]
    client.post("/v1/detect", json={})
    client.get("/no-such-route")
    metrics = client.get("/metrics").text
    assert f'hidetect_texts_total{{stage="{result["stage"]}",verdict="ai"}} 2.0' in metrics
    assert 'hidetect_requests_total{route="/v1/detect",status="422"} 1.0' in metrics
    assert 'hidetect_request_seconds_count{route="/v1/detect"} 2.0' in metrics
    assert "no-such-route" not in metrics


@pytest.mark.parametrize("path", ["/", "/docs"])
def test_pages_load_only_from_this_server(client, path):
    links = set(re.findall(r'(?:src|href)="(?!data:)([^"]+)"', client.get(path).text))
    assert len(links) >= 3
    assert all("//" not in link and client.get(link).status_code == 200 for link in links)
