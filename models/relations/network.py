"""A relation model: an encoder, a context and a head, with the frequency bias and TDE (Tang et al. 2020)."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphkb.models.checkpoint import RelationCard
from graphkb.models.relations.context import Context, Encoder, Inputs, Pairwise
from graphkb.models.relations.graphs import Graphs
from graphkb.models.relations.heads import BranchedHead, FlatHead
from graphkb.models.relations.methods import Method
from graphkb.models.relations.transformer import RelationTransformer

IMPOSSIBLE = -100.0  # in the bias: a triplet that is never predicted
_LEAST_BIAS = -12.0
# Soft TDE takes away this much of the counterfactual, and keeps the chance that a pair is related at all.
_SOFT_SHARE = 0.4


class Standardise(nn.Module):
    centre: Tensor
    scale: Tensor

    def __init__(self, features: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))

    def fit(self, rows: Tensor) -> None:
        spread = rows.float().std(0, correction=0)
        self.centre, self.scale = rows.float().mean(0), spread + 0.1 * spread.mean() + 1e-3

    def forward(self, features: Tensor) -> Tensor:
        standard = ((features - self.centre) / self.scale).clamp(-4, 4)
        # One mask a picture: drawing one for every row took most of a step.
        return standard * (2.0 * (torch.rand_like(standard[:, :1]) < 0.5)) if self.training else standard


class Pass(NamedTuple):
    """Everything that the head adds up, for each pair."""

    inputs: Inputs
    context: Context
    seen: Tensor  # (batch, pairs, 1 + predicates): logits straight from the subject's close-up
    bias: Tensor
    graphs: Graphs  # standardised


class RelationModel(nn.Module):
    bias: Tensor  # (classes, classes, 1 + predicates), logarithms
    class_shares: Tensor
    means: Tensor  # of the first three inputs, over the training data

    def __init__(self, card: RelationCard) -> None:
        super().__init__()
        self.card, self.method = card, Method.parse(card.method).trained
        classes, predicates = len(card.classes), len(card.predicates)
        self.looks, self.close_ups = Standardise(card.look_features), Standardise(card.close_up_features)
        self.encoder = Encoder(card)
        self.context = _context(self.method.context)(card)
        self.head: FlatHead | BranchedHead = (
            BranchedHead(card.width, card.groups, "no-transfer" not in self.method)
            if "branched" in self.method
            else FlatHead(card.width, predicates)
        )
        # A term for each predicate and one for each object class, so that rare triplets borrow from common ones.
        self.close_up = nn.Linear(card.close_up_features, predicates + classes)
        nn.init.zeros_(self.close_up.weight)
        nn.init.zeros_(self.close_up.bias)
        self.trust = nn.Parameter(torch.tensor(float("no-bias" not in self.method)), "no-bias" not in self.method)
        self.register_buffer("bias", torch.zeros(classes, classes, predicates + 1))
        self.register_buffer("class_shares", torch.full((classes,), 1 / classes))
        self.register_buffer("means", torch.zeros(3, card.width))

    def forward(self, graphs: Graphs, effect: str | None = None) -> Tensor:
        """Each decision's calibrated probabilities: (batch, decisions, outcomes)."""
        state = self.read(graphs)
        logits = self.outcomes(self.scores(state, effect), graphs)
        temperature, idleness = self.card.calibration.get(effect or "", (1.0, 0.0))
        return torch.cat([logits[..., :1] + idleness, logits[..., 1:] / temperature], -1).softmax(-1)

    def read(self, graphs: Graphs, bias: Tensor | None = None) -> Pass:
        """bias: for each pair, in place of the table's."""
        graphs = graphs._replace(
            looks=self.looks(graphs.looks), unions=self.looks(graphs.unions), close_ups=self.close_ups(graphs.close_ups)
        )
        inputs = self.encoder(graphs)
        predicates, objects = len(self.card.predicates), graphs.labels.gather(1, graphs.ends[1])
        terms = self.close_up(graphs.close_ups)
        by_class = terms[..., predicates:].gather(2, objects.view(graphs.pairs.shape[:3]))
        seen = functional.pad((terms[:, :, None, :predicates] + by_class[..., None]).flatten(1, 2), (1, 0))
        return Pass(inputs, self.context(inputs, graphs), seen, self._bias_of(graphs) if bias is None else bias, graphs)

    def scores(self, state: Pass, effect: str | None = None) -> Tensor:
        """Each pair's logits, or a difference between factual and counterfactual ones."""

        def judge(context: Context, bias: Tensor) -> Tensor:
            return self.head(context.pairs, state.inputs.union, state.seen + self.trust * bias.clamp(min=_LEAST_BIAS))

        factual = judge(state.context, state.bias)
        if effect is None:
            return factual
        blanked = (mean.expand_as(part) for mean, part in zip(self.means.unbind(), state.inputs, strict=False))
        blind = self.context(Inputs(*blanked, state.inputs.union), state.graphs)  # type: ignore[call-arg]
        if effect == "tde":
            return factual - judge(blind, state.bias)
        if effect == "soft-tde":
            debiased = (factual - _SOFT_SHARE * judge(blind, state.bias))[..., 1:].log_softmax(-1)
            return torch.cat([factual[..., :1], debiased + factual[..., 1:].logsumexp(-1, keepdim=True)], -1)
        # With mean inputs, the best guess at a label is how common it is.
        unlabelled = torch.einsum("s,o,sop->p", self.class_shares, self.class_shares, self.bias.clamp(min=_LEAST_BIAS))
        return (factual if effect == "te" else judge(blind, state.bias)) - judge(blind, unlabelled)

    def outcomes(self, scores: Tensor, graphs: Graphs) -> Tensor:
        """Pairs' logits to decisions' logits, in which "no relation" is 0."""
        odds = (
            scores[..., 1:] - scores[..., :1] + 1e3 * (self._bias_of(graphs)[..., 1:] > IMPOSSIBLE / 2).float().sub(1)
        )
        return functional.pad(odds.reshape(*graphs.asked.shape, -1), (1, 0))

    def _bias_of(self, graphs: Graphs) -> Tensor:
        subjects, objects = (graphs.labels.gather(1, end) for end in graphs.ends)
        return self.bias.flatten(0, 1)[subjects * len(self.bias) + objects]


def _context(name: str) -> type[nn.Module]:
    if name == "bgnn":  # PyTorch Geometric takes seconds to import
        from graphkb.models.relations.bgnn import BGNN

        return BGNN
    return RelationTransformer if name == "transformer" else Pairwise
