"""An encoder's tokenizer, set up the same way for training and for scoring."""

from collections.abc import Sequence
from pathlib import Path

from tokenizers import Encoding, Tokenizer

TOKENIZER_FILE = "tokenizer.json"


class WindowTokenizer:
    def __init__(self, definition: str, max_tokens: int) -> None:
        """`definition` is the content of a tokenizer.json."""
        self._tokenizer = Tokenizer.from_str(definition)
        self._tokenizer.no_padding()
        self._tokenizer.enable_truncation(max_tokens)
        # "</s>" in a user's text is four characters, not the end of the input.
        self._tokenizer.encode_special_tokens = True

    @classmethod
    def read(cls, folder: Path, max_tokens: int) -> "WindowTokenizer":
        return cls((folder / TOKENIZER_FILE).read_text("utf-8"), max_tokens)

    def __call__(self, windows: Sequence[str]) -> list[list[int]]:
        # An empty window still needs one position to pool over.
        return [encoded.ids or [0] for encoded in self._tokenizer.encode_batch_fast(list(windows))]

    def with_offsets(self, windows: Sequence[str]) -> list[Encoding]:
        return self._tokenizer.encode_batch(list(windows))
