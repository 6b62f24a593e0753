"""CoCo's network (Liu et al. 2023): the encoder's view of a text, joined by how its sentences cohere."""

from typing import Any

import torch
from torch import Tensor, nn

from hidetect.models.network import Network, masked_mean
from hidetect.text.coherence import MOST_NODES, MOST_SENTENCES, relations

WIDTH = 128


class CocoNetwork(Network):
    """A token is its id followed by its marks in the graph."""

    def __init__(self, encoder: Any, head: str, nodes: str, lstm: bool) -> None:
        super().__init__(encoder, head, WIDTH)
        self.coherence = CoherenceEncoder(encoder.config.hidden_size, nodes, lstm)

    def embed(self, ids: Tensor, mask: Tensor) -> Tensor:
        hidden = self.encoder(input_ids=ids[..., 0], attention_mask=mask).last_hidden_state
        with torch.autocast(hidden.device.type, enabled=False):
            coherence = self.coherence(hidden.float(), ids[..., 1:] * mask.unsqueeze(-1))
        return torch.cat([masked_mean(hidden, mask), coherence], dim=-1)

    def example(self, lengths: list[int]) -> tuple[Tensor, Tensor]:
        ids, mask = super().example(lengths)
        places = torch.arange(ids.shape[1]).expand_as(ids)
        node = (places // 2 + 1) * (places % 2)
        return torch.stack([ids, places // 4 + 1, node, (node % 3 + 1) * (places % 2)], dim=-1), mask


class CoherenceEncoder(nn.Module):
    """Every graph is padded to the largest size, so that no shape depends on the batch's graphs."""

    def __init__(self, hidden: int, nodes: str, lstm: bool) -> None:
        super().__init__()
        self._sentence_nodes = nodes == "sentences"
        self.project = nn.Linear(hidden, WIDTH)
        self.inner, self.inter = GraphConvolution(), GraphConvolution()
        self.reader = AttentionLstm() if lstm else None

    def forward(self, hidden: Tensor, marks: Tensor) -> Tensor:
        """A vector for each row: zero for one without a graph."""
        token_sentence, token_node, token_entity = marks.unbind(-1)
        in_node = _members(token_node, MOST_NODES)  # row, node, token
        sentence, entity = ((in_node * mark.unsqueeze(1)).amax(-1) for mark in (token_sentence, token_entity))
        inner, inter = relations(torch.arange(MOST_NODES, device=marks.device), sentence, entity)
        in_sentence = _members(sentence, MOST_SENTENCES).float()  # row, sentence, node
        count, numbers = token_sentence.amax(-1, keepdim=True), _numbers(MOST_SENTENCES, marks)
        if not self._sentence_nodes:
            count = count * (token_node.amax(-1, keepdim=True) > 0)
        present = numbers <= count
        tokens = self.project(hidden)
        if self._sentence_nodes:
            both = present.unsqueeze(1) & present.unsqueeze(2)
            neighbours = both & ((numbers[:, None] - numbers).abs() == 1)
            sharing = in_sentence @ inter.float() @ in_sentence.transpose(1, 2) > 0
            sentences = self._convolve(_members(token_sentence, MOST_SENTENCES), tokens, neighbours, sharing)
        else:
            sentences = in_sentence @ self._convolve(in_node, tokens, inner, inter)
        if self.reader is None:
            return masked_mean(sentences, present)
        return masked_mean(self.reader(sentences, present), numbers == count)

    def _convolve(self, members: Tensor, tokens: Tensor, inner: Tensor, inter: Tensor) -> Tensor:
        weights = members.float()
        nodes = weights @ tokens / weights.sum(-1, keepdim=True).clamp(min=1)
        return self.inner(nodes, inner) + self.inter(nodes, inter)


class GraphConvolution(nn.Module):
    """Two layers of tanh(D^-1/2 (A + I) D^-1/2 X W), as in Kipf and Welling 2017."""

    def __init__(self) -> None:
        super().__init__()
        self.first, self.second = nn.Linear(WIDTH, WIDTH), nn.Linear(WIDTH, WIDTH)

    def forward(self, nodes: Tensor, joined: Tensor) -> Tensor:
        adjacency = joined.float() + torch.eye(joined.shape[-1], device=joined.device)
        scale = adjacency.sum(-1).rsqrt()
        adjacency = scale.unsqueeze(-1) * adjacency * scale.unsqueeze(-2)
        return torch.tanh(self.second(adjacency @ torch.tanh(self.first(adjacency @ nodes))))


class AttentionLstm(nn.Module):
    """Self-attention over a text's sentences, then the LSTM's state after each."""

    def __init__(self) -> None:
        super().__init__()
        self.attend = nn.Linear(WIDTH, 3 * WIDTH)
        self.lstm = nn.LSTM(WIDTH, WIDTH, batch_first=True)

    def forward(self, sentences: Tensor, present: Tensor) -> Tensor:
        queries, keys, values = self.attend(sentences).chunk(3, dim=-1)
        # A finite floor, where -inf would give NaN to a row without sentences.
        scores = (queries @ keys.transpose(1, 2) / WIDTH**0.5).masked_fill(~present.unsqueeze(1), -1e4)
        # Attention starts out even, so without the sentence itself every step would get the same input.
        return self.lstm(sentences + scores.softmax(-1) @ values)[0]


def _numbers(count: int, like: Tensor) -> Tensor:
    return torch.arange(1, count + 1, device=like.device)


def _members(marks: Tensor, count: int) -> Tensor:
    """For each row, and each number from 1 to `count`, which places bear it."""
    return marks.unsqueeze(1) == _numbers(count, marks)[:, None]
