"""The reader, which weighs a question's words, and the GNN, which passes messages conditioned on them."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from graphkb.analysis.statistics import Measure
from graphkb.models.checkpoint import Card
from graphkb.models.geometric import MessagePassing, scatter
from graphkb.models.vqa import text_encoder
from graphkb.models.vqa.tensors import (
    EDGE_FEATURES,
    MOST_UNITS,
    NODE_FEATURES,
    PLACING_FLAGS,
    UNIT_KINDS,
    Question,
    Subgraphs,
)
from graphkb.qa.learned.engine import READOUTS
from graphkb.qa.learned.units import ROLES
from graphkb.records import ALL_FACTS

MEASURES = tuple(measure.value for measure in (Measure.DURATION, Measure.FIRST, Measure.EPISODES))
_TEXT_WIDTH, _TEXT_LAYERS = 128, 2
_WIDTH, _ROUNDS = 48, 3
_OBJECT_ROLES = slice(ROLES.index("things"), ROLES.index("excluded") + 1)
_VERB_ROLES = slice(ROLES.index("verb"), ROLES.index("other_verb") + 1)
_ANCHOR_ROLES = slice(ROLES.index("anchor"), ROLES.index("other_anchor") + 1)


class VqaCard(Card):
    network: str = "gnn"
    words: list[str]  # those that it trained on, the commonest first
    routes: list[str] = []
    calibration: dict[str, tuple[float, float]] = {}  # for frames and templates: a slope and an offset on the logit
    classes: list[str] = []  # the baseline's objects
    answers: list[str] = []  # the baseline's


class Words(NamedTuple):
    """Logits, apart from the last two."""

    route: Tensor
    readout: Tensor
    measure: Tensor
    flags: Tensor  # whether the answer is a list, then each fact that it needs
    roles: Tensor  # (batch, rows, roles)
    sighted: Tensor  # (batch, rows): whether a run must have looked for this name
    placings: Tensor  # (batch, anchors * PLACING_FLAGS): the edges that lead from each anchor to the answer
    summary: Tensor  # what conditions the messages
    concepts: Tensor

    def take(self, rows: Tensor | slice) -> "Words":
        return Words(*(part[rows] for part in self))


class Pointers(NamedTuple):
    nodes: Tensor  # (nodes, 3) logits: behind the answer, the anchor, the other anchor
    actions: Tensor  # (actions,)


def _mlp(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.ReLU(), nn.Linear(hidden, outputs))


class Reader(nn.Module):
    def __init__(self, routes: int) -> None:
        super().__init__()
        width = _TEXT_WIDTH
        self.words = nn.Linear(text_encoder.FEATURES, width)
        self.kinds, self.positions = nn.Embedding(1 + len(UNIT_KINDS), width), nn.Embedding(1 + MOST_UNITS, width)
        for table in (self.kinds, self.positions):
            nn.init.normal_(table.weight, std=0.2)
        self.at_a_frame = nn.Parameter(0.2 * torch.randn(width))
        self.neighbours = nn.Conv1d(width, width, 7, padding=3, groups=width // 8)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(width, 4, 2 * width, 0.0, batch_first=True, norm_first=True)
            for _ in range(_TEXT_LAYERS)
        )
        self.norm = nn.LayerNorm(width)
        self.sizes = [routes, len(READOUTS), len(MEASURES), 1 + len(ALL_FACTS)]
        self.sentence, self.each = nn.Linear(width, sum(self.sizes)), nn.Linear(width, len(ROLES) + 1)
        self.placing = nn.Linear(width, PLACING_FLAGS)

    def forward(self, question: Question) -> Words:
        real = question.kinds > 0
        features = question.features
        if self.training:  # leaning on no few features helps with words that it has not seen
            features = features * (torch.rand_like(features[:, :1]) > 0.2) / 0.8
        states = (self.words(features) + self.kinds(question.kinds)) * real[..., None]
        states = states + self.neighbours(states.transpose(1, 2)).transpose(1, 2).relu()
        states = states + self.positions.weight[: real.shape[1]] + question.at_a_frame[:, None, None] * self.at_a_frame
        padding = None if real.all() else ~real  # checking a mask makes torch import sympy
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=padding)
        states = self.norm(states)
        each = self.each(states)
        # How an object is placed is said beside its anchor, so each anchor's words are summed up apart.
        weights = each[..., :-1].softmax(-1)[..., _ANCHOR_ROLES] * real[..., None]
        anchors = weights.transpose(1, 2) @ states / weights.sum(1)[..., None].clamp(min=1)
        summary = torch.cat([states[:, 0], anchors.flatten(1)], -1)
        sentence = self.sentence(states[:, 0]).split(self.sizes, -1)
        return Words(
            *sentence, each[..., :-1], each[..., -1], self.placing(anchors).flatten(1), summary, question.concepts
        )  # type: ignore[call-arg]


class Round(MessagePassing):
    def __init__(self, edge_features: int) -> None:
        super().__init__(aggr="max")
        self.gate = nn.Linear(edge_features, _WIDTH)
        self.sent, self.shared = nn.Linear(_WIDTH, _WIDTH), nn.Linear(_WIDTH, _WIDTH)
        self.condition = nn.Linear(_WIDTH, 2 * _WIDTH)
        self.mix = _mlp(3 * _WIDTH, 2 * _WIDTH, _WIDTH)

    def forward(self, states: Tensor, edges: Tensor, graphs: Subgraphs, question: Tensor) -> Tensor:
        received = self.propagate(graphs.edge_index, x=self.sent(states), gate=self.gate(edges))
        overall = scatter(self.shared(states), graphs.batch, 0, len(question), "max")[graphs.batch]
        hidden = self.mix[0](torch.cat([states, received, overall], -1)) + self.condition(question)[graphs.batch]
        return states + self.mix[1:](hidden)

    def message(self, x_j: Tensor, gate: Tensor) -> Tensor:
        return (x_j + gate).relu()


class QuestionGNN(nn.Module):
    def __init__(self, card: VqaCard) -> None:
        super().__init__()
        self.card, self.reader = card, Reader(len(card.routes))
        matches = 2 * (_OBJECT_ROLES.stop - _OBJECT_ROLES.start)
        self.question = nn.Sequential(nn.Linear(3 * _TEXT_WIDTH, _WIDTH), nn.ReLU())
        self.node = _mlp(NODE_FEATURES + matches + _WIDTH, 2 * _WIDTH, _WIDTH)
        edge_features = EDGE_FEATURES + 4 + 2  # with its agreement with two verbs, and its fit to two placings
        self.rounds = nn.ModuleList(Round(edge_features) for _ in range(_ROUNDS))
        self.point, self.act = _mlp(_WIDTH, _WIDTH, 3), _mlp(2 * _WIDTH + edge_features, _WIDTH, 1)

    def forward(self, words: Words, graphs: Subgraphs) -> Pointers:
        """words has one row for each graph."""
        roles, question, batch = words.roles.softmax(-1), self.question(words.summary), graphs.batch
        names = words.concepts[batch, :, 0]
        named = _agreement(
            names > 0, (names[..., None] == graphs.attributes[:, None]).any(-1), roles[..., _OBJECT_ROLES][batch]
        )
        states = self.node(torch.cat([graphs.nodes, named, question[batch]], -1))

        owners, acting = batch[graphs.edge_index[0]], graphs.verbs.nonzero()[:, 0]
        verbs = words.concepts[owners[acting], :, 1:]
        said = _agreement(
            verbs[..., 0] > 0,
            (verbs == graphs.verbs[acting, None, None]).any(-1),
            roles[..., _VERB_ROLES][owners[acting]],
        )
        wanted = words.placings.sigmoid().unflatten(-1, (2, -1)).index_select(0, owners)
        fits = 3 * (wanted * graphs.edges[:, None, :PLACING_FLAGS]).sum(-1)
        edges = torch.cat([graphs.edges, fits.new_zeros(len(fits), 4).index_copy(0, acting, said), fits], -1)
        for layer in self.rounds:
            states = layer(states, edges, graphs, question)
        actions = graphs.actions
        ends = states[graphs.edge_index[:, actions]]
        return Pointers(self.point(states), self.act(torch.cat([ends[0], ends[1], edges[actions]], -1))[:, 0])


def _agreement(is_name: Tensor, fits: Tensor, roles: Tensor) -> Tensor:
    """For each role, how many of the words in it fit this object or action, and how many do not."""
    return 2 * (torch.stack([is_name & fits, is_name & ~fits], 1).float() @ roles).flatten(1)
