"""The text of one document."""

import io
import logging
import re
import zipfile
from collections.abc import Callable

from hidetect.errors import HidetectError, first_line
from hidetect.storage.records import MAX_RECORD_BYTES, MAX_TEXT_CHARACTERS, TooLargeError
from hidetect.storage.shard import format_of
from hidetect.storage.streams import Stream, decode, unpack

MAX_PDF_PAGES = 5_000

_HIDDEN_TAGS = {"title", "script", "style", "noscript", "template", "svg", "nav", "select"}
_BLOCK_TAGS = re.compile(
    r"p|div|h[1-6]|li|dt|dd|tr|pre|blockquote|section|article|aside|header|footer|main|figcaption|caption|hr"
)


def read_document(data: bytes, name: str) -> str:
    """A name with no document suffix, such as that of standard input, is plain text."""
    try:
        return document_text(unpack(io.BytesIO(data)), name)
    except HidetectError as error:
        raise type(error)(f"{name}: {error}") from None


def document_text(stream: Stream, name: str) -> str:
    try:
        data = stream.read(MAX_RECORD_BYTES + 1)
        _check_size(len(data))
        text = _reader(data, name)(data)
    except HidetectError:
        raise
    except Exception as error:  # these parsers raise all kinds on damaged input
        raise HidetectError(f"The file is damaged ({first_line(error)!r}). Save it again.") from error
    check_length(len(text))
    return text


def check_length(characters: int) -> None:
    if characters > MAX_TEXT_CHARACTERS:
        raise TooLargeError(f"The text is over {MAX_TEXT_CHARACTERS:,} characters. Split it.")


def _check_size(size: int) -> None:
    if size > MAX_RECORD_BYTES:
        raise TooLargeError(f"The document is over {MAX_RECORD_BYTES >> 20} MiB unpacked. Split it.")


def _reader(data: bytes, name: str) -> Callable[[bytes], str]:
    kind = format_of(name)
    if kind == "pdf" or data.startswith(b"%PDF-"):
        return _pdf
    if kind == "docx" or data.startswith(b"PK\x03\x04"):
        return _docx
    return _html if kind == "html" else _plain


def _plain(data: bytes) -> str:
    text = decode(data)
    if text.count("\0") > 1 + len(text) // 1000:
        raise HidetectError("The file holds binary data. Save it as .txt, .md, .html, .docx or .pdf.")
    return text


class _PageText:
    """A parser target: no tree is built, so nesting costs nothing."""

    def __init__(self) -> None:
        self.pieces: list[str] = []
        self.hidden = 0

    def start(self, tag: str, _: object) -> None:
        self.hidden += tag in _HIDDEN_TAGS
        self.pieces.append("\n\n" if _BLOCK_TAGS.fullmatch(tag) else "\n" if tag == "br" else "")

    def end(self, tag: str) -> None:
        self.hidden -= tag in _HIDDEN_TAGS
        self.pieces.append("\n\n" if _BLOCK_TAGS.fullmatch(tag) else " " if tag in ("td", "th") else "")

    def data(self, text: str) -> None:
        if not self.hidden:
            self.pieces.append(re.sub(r"[\t\n\r\f]", " ", text))

    def close(self) -> str:
        lines = (re.sub(r" {2,}", " ", line).strip() for line in "".join(self.pieces).split("\n"))
        return re.sub(r"\n{3,}", "\n\n", "\n".join(lines)).strip()


def _html(data: bytes) -> str:
    from lxml import etree

    parser = etree.HTMLParser(target=_PageText(), encoding="utf-8", huge_tree=True)
    parser.feed(_plain(data).encode() or b" ")
    return parser.close()


def _docx(data: bytes) -> str:
    import docx

    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        _check_size(sum(member.file_size for member in archive.infolist()))
    body = docx.Document(io.BytesIO(data)).element.body
    # `Document.paragraphs` would miss tables and tracked insertions. Text boxes are stored twice.
    paragraphs = (
        "".join(run.text for run in paragraph.xpath(".//w:r[not(ancestor::w:txbxContent | ancestor::w:moveFrom)]"))
        for paragraph in body.xpath(".//w:p[not(ancestor::w:txbxContent)]")
    )
    return "\n\n".join(filter(str.strip, paragraphs))


def _pdf(data: bytes) -> str:
    import pypdf

    logging.getLogger("pypdf").setLevel(logging.CRITICAL)
    reader = pypdf.PdfReader(io.BytesIO(data))
    if reader.is_encrypted and not reader.decrypt(""):
        raise HidetectError("The PDF needs a password. Save a copy without one.")
    if len(reader.pages) > MAX_PDF_PAGES:
        raise TooLargeError(f"The PDF has over {MAX_PDF_PAGES:,} pages. Split it.")
    pages, unpacked, characters = [], 0, 0
    for page in reader.pages:
        contents = page.get_contents()
        unpacked += 0 if contents is None else len(contents.get_data())
        _check_size(unpacked)
        pages.append(page.extract_text())
        check_length(characters := characters + len(pages[-1]))
    if not (text := "\n".join(pages).strip()):
        raise HidetectError("The PDF holds no text. If it is a scan, run OCR on it first.")
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
