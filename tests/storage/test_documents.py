import gzip
import io
import subprocess
import sys
import zipfile

import docx
import pypdf
import pytest
from pypdf.generic import DictionaryObject, NameObject, StreamObject

from hidetect.errors import HidetectError
from hidetect.storage import documents
from hidetect.storage.read import read_document
from hidetect.storage.records import TooLargeError


def saved(write):
    out = io.BytesIO()
    write(out)
    return out.getvalue()


def pdf(*pages, password=None):
    def named(**entries):
        return DictionaryObject({NameObject(f"/{key}"): value for key, value in entries.items()})

    writer = pypdf.PdfWriter()
    font = named(Type=NameObject("/Font"), Subtype=NameObject("/Type1"), BaseFont=NameObject("/Helvetica"))
    for text in pages:
        page, content = writer.add_blank_page(300, 300), StreamObject()
        content.set_data(f"BT /F1 12 Tf 10 100 Td ({text}) Tj ET".encode())
        page[NameObject("/Resources")] = named(Font=named(F1=font))
        page.replace_contents(content)
    if password:
        writer.encrypt(password)
    return saved(writer.write)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
def test_plain_text(encoding):
    assert read_document("It’s a café.\r\nYes.".encode(encoding), "-") == "It’s a café.\nYes."


def test_html_gives_what_a_reader_sees():
    page = """<title>Tab</title><style>p {}</style><nav><a>Home</a></nav><h1>Head</h1><!-- note -->
        <p>A <b>caf&eacute;</b>,
           wrapped.<br>Next<script>if (a < b) go()</script><table><tr><td>x<td>y</table>"""
    assert read_document(page.encode("utf-16"), "a.html") == "Head\n\nA café, wrapped.\nNext\n\nx y"


def test_deeply_nested_html_loses_nothing():
    assert read_document(b"<div>" * 5000 + b"deep" + b"</div>" * 5000 + b"end", "a.htm") == "deep\n\nend"


def test_docx_with_a_table():
    document = docx.Document()
    document.add_paragraph("First ").add_run("paragraph.")
    document.add_table(1, 1).cell(0, 0).text = "In a cell."
    document.add_paragraph("Last.")
    assert read_document(saved(document.save), "a.docx") == "First paragraph.\n\nIn a cell.\n\nLast."


@pytest.mark.parametrize("name", ["a.pdf", "-"])
def test_pdf(name):
    assert read_document(pdf("Page one.", "Page two."), name) == "Page one.\nPage two."


@pytest.mark.parametrize(
    ("name", "data", "message"),
    [
        ("scan.pdf", pdf(""), "scan.pdf: .*OCR"),
        ("locked.pdf", pdf("Text", password="secret"), "password"),
        ("torn.pdf", pdf("Text")[:200], "damaged"),
        ("a.docx", b"plain", "damaged"),
        ("a.txt", b"\x89PNG\r\n" + bytes(50), "binary"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_an_unreadable_document_says_why(name, data, message):
    with pytest.raises(HidetectError, match=message):
        read_document(data, name)


def test_the_limit_is_on_the_unpacked_size(monkeypatch):
    def write_zip(out):
        with zipfile.ZipFile(out, "w", zipfile.ZIP_DEFLATED) as archive:
            archive.writestr("word/document.xml", b" " * 100_000)

    monkeypatch.setattr(documents, "MAX_RECORD_BYTES", 10_000)
    for name, data in {"a.docx": saved(write_zip), "a.txt.gz": gzip.compress(b"x" * 100_000)}.items():
        with pytest.raises(TooLargeError):
            read_document(data, name)


def test_one_essay_loads_no_heavy_library(save):
    script = """
import sys
from hidetect.storage.plan import plan_shards
from hidetect.storage.read import read_records
from hidetect.storage.records import ReadOptions
print(next(read_records(plan_shards(sys.argv[1])[0], ReadOptions())).text)
print({"numpy", "pyarrow", "lxml", "pypdf", "fastwarc", "datasets", "s3fs"} & set(sys.modules))
"""
    output = subprocess.check_output([sys.executable, "-c", script, save("a.txt", "Words.")], text=True)
    assert output.splitlines() == ["Words.", "set()"]
