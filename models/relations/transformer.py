"""The Relation Transformer Network (Koner et al. 2020): nodes attend to nodes, and edges to nodes."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphkb.models.checkpoint import RelationCard
from graphkb.models.relations.context import Context, Inputs, both_ends, in_order, mlp
from graphkb.models.relations.graphs import Graphs, at

_HEADS, _ENCODER_LAYERS, _DECODER_LAYERS = 4, 3, 2
_CODE_BASE = 65.0
_CODE_SIZE = 0.1  # our objects come in no meaningful order, so a louder code is only noise


def position_code(width: int, *positions: Tensor) -> Tensor:
    """Sines and cosines of one position, or of two interleaved, counted from 1."""
    channels = 2 * len(positions)
    rates = _CODE_BASE ** (-torch.arange(0, width, channels, device=positions[0].device) / width)
    angles = [(position[..., None] + 1) * rates for position in positions]
    return torch.stack([wave for angle in angles for wave in (angle.sin(), angle.cos())], -1).flatten(-2)


class _Layer(nn.Module):
    """Attention to the nodes, then a feed-forward block. Queries never see one another."""

    def __init__(self, width: int, dropout: float) -> None:
        super().__init__()
        self.query, self.key, self.value, self.mix = (nn.Linear(width, width) for _ in range(4))
        self.feed = mlp(width, 2 * width, width)
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout(dropout)

    def forward(self, queries: Tensor, nodes: Tensor, informs: Tensor) -> Tensor:
        nodes = self.norms[0](nodes)
        parts = (self.query(self.norms[1](queries)), self.key(nodes), self.value(nodes))
        query, key, value = (part.unflatten(-1, (_HEADS, -1)).transpose(1, 2) for part in parts)
        read = functional.scaled_dot_product_attention(query, key, value, (informs[:, None, None].float() - 1) * 1e4)
        queries = queries + self.dropout(self.mix(read.transpose(1, 2).flatten(2)))
        return queries + self.dropout(self.feed(self.norms[2](queries)))


class RelationTransformer(nn.Module):
    def __init__(self, card: RelationCard) -> None:
        super().__init__()
        width = self.width = card.width
        self.encoder = nn.ModuleList(_Layer(width, card.dropout) for _ in range(_ENCODER_LAYERS))
        self.edge = nn.Linear(3 * width, width)
        self.decoder = nn.ModuleList(_Layer(width, card.dropout) for _ in range(_DECODER_LAYERS))
        self.directed = nn.Sequential(
            nn.LayerNorm(5 * width),
            nn.Linear(5 * width, 2 * width),
            nn.LayerNorm(2 * width),
            nn.Dropout(card.dropout),
            nn.Linear(2 * width, width),
            nn.LeakyReLU(),
        )

    def forward(self, inputs: Inputs, graphs: Graphs) -> Context:
        nodes, edges = self.attend(inputs, graphs)
        weights = graphs.informs[..., None].float()
        scene = (nodes * weights).sum(1, keepdim=True) / weights.sum(1, keepdim=True).clamp(min=1)
        subjects, objects = (at(nodes, end) for end in graphs.ends)
        return Context(
            self.directed(torch.cat([subjects, edges, objects, scene.expand_as(edges), inputs.relative], -1))
        )

    def attend(self, inputs: Inputs, graphs: Graphs) -> tuple[Tensor, Tensor]:
        """The nodes in context, and each pair's edge, which its two directions share."""
        positions = torch.arange(inputs.nodes.shape[1], device=inputs.nodes.device)
        nodes = inputs.nodes + _CODE_SIZE * position_code(self.width, positions)
        for layer in self.encoder:
            nodes = layer(nodes, nodes, graphs.informs)
        ends = in_order(graphs)
        edges = self.edge(torch.cat([inputs.union, both_ends(inputs.classes, ends)], -1))
        edges = edges + _CODE_SIZE * position_code(self.width, *ends)
        for layer in self.decoder:
            edges = layer(edges, nodes, graphs.informs)
        return nodes, edges
