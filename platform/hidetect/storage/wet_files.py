"""Common Crawl's WET files: the text of one web page a record."""

from collections.abc import Iterator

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
    pages = ArchiveIterator(stream, record_types=WarcRecordType.conversion, parse_http=False)
    for number, page in enumerate(pages, 1):
        length = page.content_length
        if length > MAX_RECORD_BYTES:
            yield oversize(part.name, number)
            continue
        body = page.reader.read()
        if len(body) < length:
            raise EOFError("it ends in the middle of a page")
        fields = {name: page.headers.get(header) for name, header in _HEADERS.items()}
        yield Item(number, {**fields, "text": decode(body)}, f"{part.name}:{number}")
