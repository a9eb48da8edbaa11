"""Training any relation method on any set of graphs."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from graphkb.models.checkpoint import RelationCard
from graphkb.models.relations.graphs import IGNORED, Graphs
from graphkb.models.relations.heads import similar_groups
from graphkb.models.relations.methods import Method
from graphkb.models.relations.network import Pass, RelationModel
from graphkb.models.training.loop import Course, Loop
from graphkb.models.training.relations.resampling import BiLevel

_QUIET_SHARE = 0.1  # of the steps, before BGNN passes messages
_SUMMARY_PICTURES, _SUMMARY_BATCH = 2048, 128


class Batch(NamedTuple):
    graphs: Graphs
    outcomes: Tensor  # (batch, decisions)
    bias: Tensor | None = None


@dataclass(frozen=True)
class Schedule:
    steps: int
    batch: int
    rate: float
    decay: float
    close_up_decay: float = 0.0  # thousands of features and few pictures need far more


class Lessons(Protocol):
    schedule: Schedule
    predicates: list[np.ndarray]  # those of each picture's relations, from 1

    def new_model(self, method: Method, groups: list[list[int]]) -> RelationModel: ...

    def batch(self, pictures: np.ndarray, random: np.random.Generator) -> Batch: ...


class Trainer:
    """Keeps what it has trained, since a branched head takes its groups from the flat model."""

    def __init__(self, lessons: Lessons, seed: int = 0) -> None:
        self.lessons, self.seed = lessons, seed
        self._models: dict[Method, RelationModel] = {}

    def model(self, method: Method) -> RelationModel:
        if (method := method.trained) not in self._models:
            groups = similar_groups(self._confusions(self.model(Method()))) if "branched" in method else []
            torch.manual_seed(self.seed)
            self._models[method] = self._fit(self.lessons.new_model(method, groups))
        return self._models[method]

    def _fit(self, model: RelationModel) -> RelationModel:
        schedule = self.lessons.schedule
        groups = [
            {
                "params": [
                    weights for name, weights in model.named_parameters() if _decay(name, weights, schedule) == decay
                ],
                "lr": schedule.rate,
                "weight_decay": decay,
            }
            for decay in {0.0, schedule.decay, schedule.close_up_decay}
        ]
        course = Course(schedule.steps, lambda step: min((step + 1) / 20, 1 - step / max(1, schedule.steps)), clip=5.0)
        Loop(model, groups, course).run(self._batches(model), lambda batch: [_loss(model, batch)])
        self._record_means(model)
        return model

    def _batches(self, model: RelationModel) -> Iterator[Batch]:
        lessons, schedule, random = self.lessons, self.lessons.schedule, np.random.default_rng(self.seed)
        resampler = BiLevel(lessons.predicates, len(model.card.predicates)) if "bilevel" in model.method else None
        order = np.zeros(0, int)
        for step in range(schedule.steps):
            if len(order) < schedule.batch:
                order = resampler.epoch(random) if resampler else random.permutation(len(lessons.predicates))
            pictures, order = order[: schedule.batch], order[schedule.batch :]
            batch = lessons.batch(pictures, random)
            if resampler:
                predicates = predicate_of(batch.outcomes, model.card).numpy()
                batch.outcomes[torch.from_numpy(resampler.dropped(random, pictures, predicates))] = IGNORED
            model.context.passes_messages = step >= _QUIET_SHARE * schedule.steps or step == schedule.steps - 1  # type: ignore[assignment]
            yield batch

    @torch.no_grad()
    def _passes(self, model: RelationModel) -> Iterator[tuple[Batch, Pass]]:
        random = np.random.default_rng(self.seed)
        pictures = random.permutation(len(self.lessons.predicates))[:_SUMMARY_PICTURES]
        for first in range(0, len(pictures), _SUMMARY_BATCH):
            batch = self.lessons.batch(pictures[first : first + _SUMMARY_BATCH], random)
            yield batch, model.read(batch.graphs, batch.bias)

    def _record_means(self, model: RelationModel) -> None:
        """For TDE. A running mean from zero, as in the paper, would not settle in so few steps."""
        rows = []
        for batch, state in self._passes(model):
            nodes, pairs = batch.graphs.informs, pair_truths(batch, model.card) != IGNORED
            rows.append(
                (
                    state.inputs.nodes[nodes],
                    state.inputs.classes[nodes],
                    state.inputs.relative[pairs],
                    batch.graphs.labels[nodes],
                )
            )
        *inputs, labels = map(torch.cat, zip(*rows, strict=True))
        model.means = torch.stack([part.mean(0) for part in inputs])
        model.class_shares = labels.bincount(minlength=len(model.card.classes)) / len(labels)

    @torch.no_grad()
    def _confusions(self, model: RelationModel) -> np.ndarray:
        count = len(model.card.predicates)
        sums = torch.zeros(count, count)
        for batch, state in self._passes(model):
            truths = pair_truths(batch, model.card)
            sums.index_add_(0, truths[truths > 0] - 1, model.scores(state)[truths > 0][:, 1:].softmax(-1))
        return functional.normalize(sums, 1).numpy()


def predicate_of(outcomes: Tensor, card: RelationCard) -> Tensor:
    return torch.where(outcomes > 0, (outcomes - 1) % len(card.predicates) + 1, 0)


def pair_truths(batch: Batch, card: RelationCard) -> Tensor:
    """Each pair's predicate, as (batch, pairs)."""
    outcomes = batch.outcomes[..., None]
    chosen = (outcomes - 1).div(len(card.predicates), rounding_mode="floor") == torch.arange(
        batch.graphs.pairs.shape[2]
    )
    return torch.where(outcomes == IGNORED, IGNORED, chosen * predicate_of(outcomes, card)).flatten(1)


def _decay(name: str, weights: Tensor, schedule: Schedule) -> float:
    return schedule.close_up_decay if "close_up" in name else schedule.decay if weights.ndim > 1 else 0.0


def _loss(model: RelationModel, batch: Batch) -> Tensor:
    def entropy(scores: Tensor) -> Tensor:
        logits = model.outcomes(scores, batch.graphs)
        return functional.cross_entropy(logits.flatten(0, 1), batch.outcomes.flatten())

    state, truths = model.read(batch.graphs, batch.bias), pair_truths(batch, model.card)
    known, pairs = truths != IGNORED, state.context.pairs
    loss = entropy(model.scores(state)) + model.head.extra_loss(pairs[known], truths[known])
    if model.card.context_alone:
        loss = loss + model.card.context_alone * entropy(
            model.head(pairs, torch.zeros_like(pairs), torch.zeros_like(state.bias))
        )
    if state.context.confidences:
        from graphkb.models.relations.bgnn import confidence_loss

        loss = loss + sum(confidence_loss(stage[known], truths[known]) for stage in state.context.confidences)
    return loss
