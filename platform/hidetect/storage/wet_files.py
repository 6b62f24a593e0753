"""Common Crawl's WET files: the text of one web page a record."""

from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

from fastwarc.warc import ArchiveIterator, WarcRecordType

from hidetect.storage.records import MAX_RECORD_BYTES, Item, Reject, oversize
from hidetect.storage.shard import FilePart
from hidetect.storage.streams import Stream, decode

_HEADERS = {
    "id": "WARC-Record-ID",
    "url": "WARC-Target-URI",
    "date": "WARC-Date",
    "language": "WARC-Identified-Content-Language",
}


def read_wet(stream: Stream, part: FilePart) -> Iterator[Item | Reject]:
    # `read1`, because `read` throws away what it has unpacked when it meets a tear.
    source: Any = SimpleNamespace(read=stream.read1, seek=stream.seek, tell=stream.tell, close=stream.close)
    number = 0
    for page in ArchiveIterator(source, parse_http=False):
        if not page.headers.get("Content-Length"):
            raise EOFError("it ends in the middle of a header")
        if page.record_type != WarcRecordType.conversion:
            continue
        number, length = number + 1, page.content_length
        if length > MAX_RECORD_BYTES:
            yield oversize(part.name, number)
            continue
        body = page.reader.read()
        if len(body) < length:
            raise EOFError("it ends in the middle of a page")
        fields = {name: page.headers.get(header) for name, header in _HEADERS.items()}
        yield Item(number, {**fields, "text": decode(body)}, f"{part.name}:{number}")
