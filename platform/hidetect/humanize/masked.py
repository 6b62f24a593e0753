"""A masked language model's guesses for words of a text."""

from collections.abc import Sequence
from typing import Any

import torch

from hidetect.models.batching import pad, token_batches

_GUESSES = 40
_NEIGHBOURS = 15
_BATCH_TOKENS = 4096
_MAX_TOKENS = 512

Span = tuple[int, int]


class MaskedModel:
    def __init__(self, network: Any, tokenizer: Any) -> None:
        self._network, self._tokenizer = network, tokenizer
        vectors = network.get_input_embeddings().weight.detach().float()
        # Centred, or the tokens that training seldom saw would be near to every rare word.
        self._vectors = torch.nn.functional.normalize(vectors - vectors.mean(0))
        self._neighbours: dict[str, list[int]] = {}  # no larger than the lexicon of words that get masked

    def guess(self, texts: Sequence[str], spans: Sequence[Sequence[Span]]) -> list[list[list[str]]]:
        """For each span of each text, likely words in its place, the nearest in meaning first."""
        rows = [self._masked(text, its_spans) for text, its_spans in zip(texts, spans, strict=True)]
        guesses: list[list[list[str]]] = [[[] for _ in its_spans] for its_spans in spans]
        usable = [index for index, row in enumerate(rows) if row]
        for batch in token_batches([len(rows[index]) for index in usable], _BATCH_TOKENS):
            indices = [usable[place] for place in batch]
            best = iter(self._best_tokens([rows[index] for index in indices]))
            for index in indices:
                guesses[index] = [self._nearest_first(next(best), texts[index][a:b]) for a, b in spans[index]]
        return guesses

    def _masked(self, text: str, spans: Sequence[Span]) -> list[int]:
        """The text's tokens with one mask for each span, or none when the model cannot take them."""
        mask = self._tokenizer.mask_token
        for start, end in sorted(spans, reverse=True):
            text = text[:start] + mask + text[end:]
        ids = self._tokenizer(text)["input_ids"]
        fits = len(ids) <= min(_MAX_TOKENS, self._tokenizer.model_max_length)
        return ids if fits and ids.count(self._tokenizer.mask_token_id) == len(spans) else []

    @torch.inference_mode()
    def _best_tokens(self, rows: list[list[int]]) -> list[list[int]]:
        ids, attention = (
            torch.from_numpy(array).to(self._network.device) for array in pad(rows, self._tokenizer.pad_token_id)
        )
        masks = ids == self._tokenizer.mask_token_id
        # Scoring the vocabulary is a quarter of the work, and is needed at the masks only.
        head = self._network.get_output_embeddings()
        with head.register_forward_pre_hook(lambda _, inputs: inputs[0][masks]):
            logits = self._network(input_ids=ids, attention_mask=attention).logits
        return logits.topk(_GUESSES).indices.tolist()

    @torch.inference_mode()
    def _nearest_first(self, tokens: list[int], word: str) -> list[str]:
        """Those among the word's neighbours. Context alone would turn "heavy taxes" into "heavy rains"."""
        if word not in self._neighbours:
            own = self._tokenizer(f" {word}", add_special_tokens=False)["input_ids"]
            nearest = (self._vectors @ self._vectors[own].mean(0)).argsort(descending=True)
            self._neighbours[word] = nearest[:_NEIGHBOURS].tolist()
        return [self._tokenizer.decode([near]).strip() for near in self._neighbours[word] if near in tokens]
