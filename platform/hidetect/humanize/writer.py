"""Batched generation in which every row samples from its own dice."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import regex
import torch

from hidetect.humanize.pens import LinePen, Pen, SentencePen
from hidetect.humanize.pieces import Piece
from hidetect.humanize.steps import CausalSteps, EncoderDecoderSteps
from hidetect.models.batching import token_batches

_TOP_K = 40
_BATCH_TOKENS = {"cpu": 4096, "cuda": 32768}
_MAX_PROMPT_TOKENS = 512
_SENTENCE_TOKENS = 80
# Said for a chat model, so that it has no preamble left to write and does not start a list.
_CHAT_PREAMBLE = 'Here is the new text:\n\n"'
_CHATTER = regex.compile(r"paraphras|rephras|rewrit|reword|(original|new) (text|sentence)|:$", regex.IGNORECASE)
_EMOJI = "😀😊🙂🤔👍🎉✨🌟💡📚"
_PART_OF_AN_EMOJI = regex.compile(r"[\p{Extended_Pictographic}\ufe0f\ufffd]")


class Writer:
    """An encoder-decoder or a causal model. A piece that it fails to finish gets the empty string."""

    def __init__(self, network: Any, tokenizer: Any, prompt: str) -> None:
        self._network, self._tokenizer, self._prompt = network, tokenizer, prompt
        stops = network.generation_config.eos_token_id
        self._stops = {*(stops if isinstance(stops, list) else [stops]), tokenizer.eos_token_id} - {None}
        self._special_ids = sorted(set(tokenizer.all_special_ids) - self._stops)
        self._special_tokens = tokenizer.all_special_tokens

    def rewrite(self, pieces: Sequence[Piece], top_p: float) -> list[str]:
        """The model's answer to the prompt, filled with each text."""
        prompts = [self._ask(piece) for piece in pieces]
        # An answer of more than twice the length has run away, and an empty text needs none.
        lengths = (len(self._tokens(piece.text)) for piece in pieces)
        pens = [
            LinePen(piece.dice, top_p, length and 2 * length + 16, self._decode)
            for piece, length in zip(pieces, lengths, strict=True)
        ]
        answers = self._write(prompts, pens, self._special_ids)
        return [_without_chatter(answer, piece.text) for answer, piece in zip(answers, pieces, strict=True)]

    def refill(self, pieces: Sequence[Piece], top_p: float) -> list[str]:
        """Each sentence written anew from its neighbours and its opening words."""
        prompts, pens, openings = [], [], []
        for piece in pieces:
            # With the whole sentence masked, BART mostly leaves the gap empty or fills it with web debris.
            words = piece.text.split()
            openings.append(" ".join(words[: max(len(words) // 3, 1)]))
            lead = self._plain(f"{piece.before} {openings[-1]}".strip())
            masked = f"{lead} {self._tokenizer.mask_token}. {self._plain(piece.after)}".strip()
            prompts.append(self._tokenizer(masked)["input_ids"])
            pens.append(SentencePen(piece.dice, top_p, _SENTENCE_TOKENS, 1, self._decode))
            # BART writes its whole input again, so it is led up to the gap.
            pens[-1].dictated.extend(self._tokenizer(lead)["input_ids"][:-1])
        fills = self._write(prompts, pens, self._special_ids)
        return [
            fill and opening + " " * (fill[0] not in ".,;:!?") + fill
            for opening, fill in zip(openings, fills, strict=True)
        ]

    def continue_with_emoji(self, pieces: Sequence[Piece], counts: Sequence[int], top_p: float) -> list[str]:
        """So many sentences after each text. The model sees an emoji after each, and the reader none."""
        emoji = [self._tokens(f" {one}") for one in _EMOJI]
        prompts = [
            self._tokenizer(self._plain(f"{piece.before} {piece.text}".strip()))["input_ids"] + piece.dice.choice(emoji)
            for piece in pieces
        ]
        pens = [
            SentencePen(piece.dice, top_p, count * _SENTENCE_TOKENS, count, self._decode, emoji)
            for piece, count in zip(pieces, counts, strict=True)
        ]
        return self._write(prompts, pens, self._special_ids + self._emoji_ids)

    @cached_property
    def _emoji_ids(self) -> list[int]:
        """Left free, the model takes up the habit and writes nothing but emoji."""
        texts = self._tokenizer.decode([[token] for token in range(len(self._tokenizer))])
        return [token for token, text in enumerate(texts) if _PART_OF_AN_EMOJI.search(text)]

    def _ask(self, piece: Piece) -> list[int]:
        prompt = self._prompt.format(text=self._plain(piece.text), context=self._plain(piece.before))
        if self._network.config.is_encoder_decoder or not self._tokenizer.chat_template:
            return self._tokenizer(prompt)["input_ids"]
        chat = [{"role": "user", "content": prompt}]
        opening = self._tokenizer.apply_chat_template(
            chat, add_generation_prompt=True, tokenize=False, enable_thinking=False
        )
        return self._tokens(opening + _CHAT_PREAMBLE)

    def _plain(self, text: str) -> str:
        """Without the spellings of special tokens, which would steer the model."""
        for token in self._special_tokens:
            text = text.replace(token, " ")
        return text

    def _tokens(self, text: str) -> list[int]:
        return self._tokenizer(text, add_special_tokens=False)["input_ids"]

    def _decode(self, tokens: list[int]) -> str:
        return self._tokenizer.decode(tokens, skip_special_tokens=True)

    def _write(self, prompts: Sequence[list[int]], pens: Sequence[Pen], barred: list[int]) -> list[str]:
        usable = [row for row, pen in enumerate(pens) if pen.limit and len(prompts[row]) <= _MAX_PROMPT_TOKENS]
        sizes = [len(prompts[index]) + pens[index].limit for index in usable]
        for batch in token_batches(sizes, _BATCH_TOKENS[self._network.device.type]):
            rows = [usable[place] for place in batch]
            self._run([prompts[row] for row in rows], [pens[row] for row in rows], barred)
        return [" ".join(self._decode(pen.written).split()) if pen.done else "" for pen in pens]

    @torch.inference_mode()
    def _run(self, prompts: list[list[int]], pens: list[Pen], barred: list[int]) -> None:
        """Not `generate`: it draws from one random stream, and carries finished rows to the end."""
        network = self._network
        steps = (EncoderDecoderSteps if network.config.is_encoder_decoder else CausalSteps)(network, prompts)
        while True:
            logits = steps.logits().float()
            logits[:, barred] = -torch.inf
            top = logits.topk(_TOP_K)
            rows = zip(pens, top.indices.tolist(), top.values.softmax(-1).tolist(), strict=True)
            tokens = [pen.write(list(zip(ids, odds, strict=True)), self._stops) for pen, ids, odds in rows]
            going = [
                row
                for row, pen in enumerate(pens)
                if not pen.done and len(pen.written) < pen.limit and steps.has_room(row)
            ]
            if not going:
                return
            pens = [pens[row] for row in going]
            steps.advance(going, [tokens[row] for row in going])


def _without_chatter(answer: str, text: str) -> str:
    """Talk about the task would give a variant away, so an answer that holds any is dropped."""
    if _CHATTER.search(answer) and not _CHATTER.search(text):
        return ""
    # The quotation mark that closes the preamble's.
    return answer.removesuffix('"') if (answer + text).count('"') % 2 else answer
