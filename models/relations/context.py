"""What the contexts start from, and the plain pairwise one."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphkb.models.checkpoint import RelationCard
from graphkb.models.relations.graphs import BOX_FEATURES, PAIR_FEATURES, Graphs, at, box_features, pair_features


class Inputs(NamedTuple):
    """All of the model's width. TDE replaces the first three with their means."""

    nodes: Tensor  # (batch, nodes, width): look, class and box
    classes: Tensor  # (batch, nodes, width)
    relative: Tensor  # (batch, pairs, width): the object's box against the subject's
    union: Tensor  # (batch, pairs, width): the same for both directions of a pair


class Context(NamedTuple):
    pairs: Tensor  # (batch, pairs, width)
    confidences: tuple[Tensor, ...] = ()  # BGNN's, a stage each: (batch, pairs, 1 + predicates), "any" first


def mlp(inputs: int, width: int, outputs: int | None = None) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, width), nn.ReLU(), nn.Linear(width, outputs or width))


class Encoder(nn.Module):
    def __init__(self, card: RelationCard) -> None:
        super().__init__()
        width = card.width
        self.classes = nn.Embedding(len(card.classes), width)
        nn.init.normal_(self.classes.weight, std=0.3)
        self.node = nn.Linear(card.look_features + BOX_FEATURES, width)
        self.close_up = nn.Linear(card.close_up_features, width, bias=False)
        self.relative = mlp(PAIR_FEATURES, width)
        self.union = mlp(card.look_features + PAIR_FEATURES, width)
        self.dropout = nn.Dropout(card.dropout)

    def forward(self, graphs: Graphs) -> Inputs:
        classes = self.dropout(self.classes(graphs.labels))
        nodes = self.node(torch.cat([graphs.looks, box_features(graphs.boxes)], -1)) + classes
        if graphs.close_ups.shape[-1] > 1:  # the subjects are then the last nodes, in the decisions' order
            others = nodes.shape[1] - graphs.close_ups.shape[1]
            nodes = nodes + functional.pad(self.close_up(graphs.close_ups), (0, 0, others, 0))
        subjects, objects = graphs.ends
        directed = pair_features(at(graphs.boxes, subjects), at(graphs.boxes, objects))
        unordered = pair_features(*(at(graphs.boxes, end) for end in in_order(graphs)))
        return Inputs(nodes, classes, self.relative(directed), self.union(torch.cat([graphs.unions, unordered], -1)))


def in_order(graphs: Graphs) -> tuple[Tensor, Tensor]:
    """Each pair's ends, whichever is the subject."""
    return torch.minimum(*graphs.ends), torch.maximum(*graphs.ends)


def both_ends(values: Tensor, ends: tuple[Tensor, Tensor]) -> Tensor:
    return torch.cat([at(values, end) for end in ends], -1)


class Pairwise(nn.Module):
    """Each pair on its own: its two objects, multiplied by their geometry."""

    def __init__(self, card: RelationCard) -> None:
        super().__init__()
        self.objects = nn.Linear(2 * card.width, 2 * card.width)
        self.geometry = nn.Linear(card.width, 2 * card.width)
        self.output = nn.Sequential(nn.Dropout(card.dropout), nn.Linear(2 * card.width, card.width), nn.LeakyReLU())

    def forward(self, inputs: Inputs, graphs: Graphs) -> Context:
        objects = self.objects(both_ends(inputs.nodes, graphs.ends)).relu()
        return Context(self.output(objects * (1 + self.geometry(inputs.relative))))
