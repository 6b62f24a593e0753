"""Sentence boundaries."""

from sentencex import get_sentence_boundaries

# The segmenter slows down faster than its input grows, so long texts reach it in pieces.
_PIECE_CHARACTERS = 20_000


def split_sentences(text: str) -> list[str]:
    """Each sentence with the white space that follows it: joined, they give `text` back."""
    ends = sentence_ends(text)
    return [text[start:end] for start, end in zip([0, *ends], ends, strict=False)]


def sentence_ends(text: str) -> list[int]:
    """The offset after each sentence and its trailing white space. The last is `len(text)`."""
    starts: list[int] = []
    offset = 0
    while offset < len(text):
        piece = text[offset : offset + _PIECE_CHARACTERS]
        found = [
            offset + sentence["end_index"] - len(sentence["text"].lstrip())
            for sentence in get_sentence_boundaries("en", piece)
            if sentence["text"].strip()
        ]
        # A piece's last sentence may be cut short, so the next piece reads it again.
        read_again = len(found) > 1 and offset + len(piece) < len(text)
        offset = found.pop() if read_again else offset + len(piece)
        starts += found
    return [*starts[1:], len(text)] if text else []
