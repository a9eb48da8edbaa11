"""The Bipartite Graph Network (Li et al. 2021): entities and pairs exchange messages, gated by confidence."""

import torch
from torch import Tensor, nn
from torchvision.ops import sigmoid_focal_loss

from graphkb.models.checkpoint import RelationCard
from graphkb.models.geometric import MessagePassing
from graphkb.models.relations.context import Context, Inputs, both_ends, mlp
from graphkb.models.relations.graphs import Graphs

_STAGES, _ITERATIONS = 2, 2
_SLOPE, _OFFSET, _SILENT = 3.12, 0.06, 1e-4
_GATE_CHANNELS = 16


class GatedMessages(MessagePassing):
    """One direction of the bipartite graph: the mean of the senders that speak, each weighed against its receiver."""

    def __init__(self, width: int) -> None:
        super().__init__(aggr="sum")
        self.gate = nn.Sequential(
            nn.LayerNorm(2 * width), nn.ReLU(), nn.Linear(2 * width, _GATE_CHANNELS), nn.Sigmoid()
        )

    def forward(self, senders: Tensor, receivers: Tensor, edge_index: Tensor, weight: Tensor) -> Tensor:
        """senders and receivers: (count, width); edge_index: (2, edges); weight: (edges, 1)."""
        sums = self.propagate(edge_index, x=(senders, receivers), weight=weight)
        return sums[:, :-1] / sums[:, -1:].clamp(min=1)

    def message(self, x_i: Tensor, x_j: Tensor, weight: Tensor) -> Tensor:
        gate = self.gate(torch.cat([x_i, x_j], -1)).mean(-1, keepdim=True)
        speaks = (weight > _SILENT).float()
        return torch.cat([weight * gate * x_j * speaks, speaks], -1)


class _Update(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.directions = nn.ModuleList(GatedMessages(width) for _ in range(2))  # as subject, and as object
        self.received, self.own = nn.Linear(width, width), nn.Linear(width, width)

    def forward(self, senders: Tensor, receivers: Tensor, links: list[Tensor], weight: Tensor) -> Tensor:
        first, second = (
            way(senders, receivers, link, weight) for way, link in zip(self.directions, links, strict=True)
        )
        return receivers + self.received(((first + second) / 2).relu()) + self.own(receivers.relu())


class BGNN(nn.Module):
    def __init__(self, card: RelationCard) -> None:
        super().__init__()
        width, predicates = card.width, len(card.predicates)
        self.entity = mlp(width, width)
        self.pair = mlp(3 * width, 2 * width, width)
        self.estimate = nn.ModuleList(mlp(4 * width, width, predicates) for _ in range(_STAGES))
        self.overall = nn.ModuleList(nn.Linear(predicates, 1) for _ in range(_STAGES))
        self.slope = nn.Parameter(torch.tensor(_SLOPE))
        self.to_pairs, self.to_entities = _Update(width), _Update(width)
        self.output = nn.Sequential(nn.Dropout(card.dropout), nn.LeakyReLU())
        self.passes_messages = True  # off for the first steps of training, while confidence means nothing

    def forward(self, inputs: Inputs, graphs: Graphs) -> Context:
        first_entities = self.entity(inputs.nodes) + inputs.nodes
        first_pairs = inputs.union + self.pair(torch.cat([both_ends(first_entities, graphs.ends), inputs.relative], -1))
        clues = torch.cat([inputs.relative, both_ends(inputs.classes, graphs.ends)], -1)
        real = graphs.asked[..., None].expand(graphs.pairs.shape[:3]).flatten(1) & graphs.informs.gather(
            1, graphs.ends[0]
        )
        pairs, confidences = first_pairs, []
        for estimate, overall in zip(self.estimate, self.overall, strict=True):
            each = estimate(torch.cat([pairs.detach(), clues], -1))
            confidences.append(torch.cat([overall(each), each], -1))
            gate = (self.slope * (confidences[-1][..., :1].sigmoid() - _OFFSET)).clamp(0, 1) * real[..., None]
            if self.passes_messages:
                pairs = self.exchange(first_entities, first_pairs, gate, graphs)[1]
        return Context(self.output(pairs), tuple(confidences))

    def exchange(self, entities: Tensor, pairs: Tensor, gate: Tensor, graphs: Graphs) -> tuple[Tensor, Tensor]:
        """One stage, on the batch as a single graph. gate: (batch, pairs, 1)."""
        batch, nodes = entities.shape[:2]
        offsets = nodes * torch.arange(batch, device=entities.device)[:, None]
        entities, pairs, gate = entities.flatten(0, 1), pairs.flatten(0, 1), gate.flatten(0, 1)
        numbers = torch.arange(len(pairs), device=pairs.device)
        ends = [(end + offsets).flatten() for end in graphs.ends]
        outward, inward = [torch.stack([end, numbers]) for end in ends], [torch.stack([numbers, end]) for end in ends]
        for _ in range(_ITERATIONS):
            pairs, entities = (
                self.to_pairs(entities, pairs, outward, torch.ones_like(gate)),
                self.to_entities(pairs, entities, inward, gate),
            )
        return entities.unflatten(0, (batch, -1)), pairs.unflatten(0, (batch, -1))


def confidence_loss(logits: Tensor, predicates: Tensor) -> Tensor:
    """logits: (pairs, 1 + predicates); predicates: (pairs,), with 0 for none."""
    truth = nn.functional.one_hot(predicates, logits.shape[1]).float()
    truth[:, 0] = 1 - truth[:, 0]
    focal = sigmoid_focal_loss(logits, truth, alpha=0.2, gamma=2)
    return (0.8 * focal[:, 0].sum() + 0.2 * focal[:, 1:].sum()) / (truth[:, 0].sum() + 1)
