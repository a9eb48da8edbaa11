"""Training the models that give each instrument a verb and a target, or none, on a frozen detector's features."""

from collections import Counter
from collections.abc import Collection
from dataclasses import replace
from functools import cached_property

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from graphkb.cholec import Triplet
from graphkb.errors import InputError
from graphkb.models.checkpoint import RelationCard
from graphkb.models.detector.network import Detector
from graphkb.models.relations.features import feature_sizes
from graphkb.models.relations.graphs import IGNORED
from graphkb.models.relations.methods import EFFECTS, Method
from graphkb.models.relations.network import IMPOSSIBLE, RelationModel
from graphkb.models.relations.outcomes import action_of, outcome_of
from graphkb.models.training.relations.examples import SYNTHETIC, SurgicalLabels, drawn_examples
from graphkb.models.training.relations.fitting import Batch, Schedule, Trainer, predicate_of
from graphkb.models.training.relations.views import Views, extract

SCHEDULE = Schedule(steps=300, batch=96, rate=1e-3, decay=3.0, close_up_decay=60.0)
_CALIBRATION_PULL = 20.0  # in held-out views: so few of them leave the scores as they are


class Material:
    """The labels and the detector's features, from which any choice of operations can be trained on."""

    def __init__(self, detector: Detector, labels: SurgicalLabels, views: int) -> None:
        self.labels, instruments = labels, detector.card.instruments
        self.examples = [*labels.examples, *drawn_examples()]
        listed = {triplet for example in labels.examples for triplet, _ in example.rows}
        listed |= {triplet for timeline in labels.timelines.values() for triplet in timeline.triplets}
        if not any(triplet.verb and triplet.instrument in instruments for triplet in listed):
            raise InputError(f"No label gives an action of the detector's instruments: {', '.join(instruments)}.")
        listed |= {triplet for example in self.examples for triplet, _ in example.rows}
        actions = [(verb, target) for name, verb, target in listed if verb and target and name in instruments]
        targets = sorted({target for _, target in actions})
        self.instruments = instruments
        self.card = RelationCard(
            classes=[*instruments, *(name for name in targets if name not in instruments)],
            predicates=sorted({verb for verb, _ in actions}),
            targets=targets,
            **feature_sizes(detector),  # type: ignore[arg-type]
        )
        self.views = extract(detector, self.card, self.examples, views)

    def chosen(self, rows: np.ndarray) -> Views:
        graphs, outcomes, operations = self.views
        return Views(graphs.take(torch.from_numpy(rows)), outcomes[rows], operations[rows])


class SurgicalLessons:
    def __init__(self, material: Material, without: Collection[str] = ()) -> None:
        self.material, self.without, self.schedule = material, without, SCHEDULE
        self.rows = np.flatnonzero(~np.isin(material.views.operations, list(without)))
        timelines = {name: line for name, line in material.labels.timelines.items() if name not in without}
        self.operations = sorted(set(material.views.operations[self.rows].tolist()) - {SYNTHETIC})
        transitions = sum((line.transitions for line in timelines.values()), Counter[tuple[Triplet, Triplet]]())
        card = self.card = material.card.model_copy(deep=True)
        card.training_operations = sorted({*self.operations, *timelines})
        card.transitions = [
            (one.instrument, outcome_of(card, one), outcome_of(card, other), count)
            for (one, other), count in transitions.items()
            if one.instrument in material.instruments
        ]
        outcomes = material.views.outcomes[self.rows]
        self.predicates = [row[row > 0] for row in predicate_of(outcomes, card).numpy()]
        tools = material.views.graphs.labels[self.rows, len(card.targets) :]
        self.pictured = Counter(
            Triplet(card.classes[tool], *(action_of(card, outcome) if outcome else ()))
            for tool, outcome in zip(
                tools[outcomes != IGNORED].tolist(), outcomes[outcomes != IGNORED].tolist(), strict=True
            )
        )
        self.common = sum((line.triplets for line in timelines.values()), Counter[Triplet]())
        self.trainer = Trainer(self)

    def new_model(self, method: Method, groups: list[list[int]]) -> RelationModel:
        model = RelationModel(self.card.model_copy(update={"method": str(method), "groups": groups}, deep=True))
        graphs = self.material.views.graphs.take(torch.from_numpy(self.rows[:: 1 + len(self.rows) // 2000]))
        model.looks.fit(graphs.looks[graphs.informs])
        model.close_ups.fit(graphs.close_ups[graphs.asked])
        model.bias = _log_odds(self._shares(self.pictured))
        return model

    def batch(self, pictures: np.ndarray, random: np.random.Generator) -> Batch:
        graphs, outcomes, _ = self.material.chosen(self.rows[pictures])
        tools = int(graphs.asked.sum(1).max())
        return Batch(graphs.first_subjects(tools), outcomes[:, :tools].clone())

    def prior_only(self) -> RelationModel:
        """The frequency baseline, which answers from P(outcome | instrument) alone."""
        return self._answering(self.new_model(Method(), []))

    def model(self, method: Method, calibrated: bool = True) -> RelationModel:
        if not self.operations:
            return self.prior_only()
        # A branched head is grouped by the flat model, which must still have the bias that it was trained with.
        model = RelationModel((trained := self.trainer.model(method)).card.model_copy(deep=True))
        model.load_state_dict(trained.state_dict())
        if calibrated and len(self.operations) > 1:
            model.card.calibration = self._calibration(method)
        return self._answering(model)

    def _answering(self, model: RelationModel) -> RelationModel:
        """Pictures are picked for their instruments, so their mix of actions is not an operation's.

        The model learns what a picture adds to their prior, then answers with one that also knows whole operations.
        """
        model.bias = _log_odds((self._shares(self.pictured) + self._shares(self.common or self.pictured)) / 2)
        return model.eval()

    def _shares(self, counts: Counter[Triplet]) -> Tensor:
        """P(outcome | instrument) in the bias's shape, with a little weight on each known action."""
        card = self.card
        table = torch.zeros(len(card.classes), len(card.classes), len(card.predicates) + 1)
        for triplet in self.pictured + self.common:
            if triplet.verb and triplet.target and triplet.instrument in self.material.instruments:
                place = (card.classes.index(triplet.instrument), card.classes.index(triplet.target))
                table[*place, card.predicates.index(triplet.verb) + 1] = counts[triplet] + 1
        table[..., 0] = torch.tensor([counts[Triplet(name)] + 1.0 for name in card.classes])[:, None]
        return table / (table[..., 1:].sum((1, 2)) + table[:, 0, 0])[:, None, None]

    @cached_property
    def _halves(self) -> list[tuple["SurgicalLessons", Views]]:
        halves = []
        for held_out in (self.operations[::2], self.operations[1::2]):
            views = self.material.chosen(np.flatnonzero(np.isin(self.material.views.operations, held_out))[::3])
            lessons = SurgicalLessons(self.material, {*self.without, *held_out})
            lessons.schedule = replace(self.schedule, steps=self.schedule.steps // 2)
            halves.append((lessons, views))
        return halves

    def _calibration(self, method: Method) -> dict[str, tuple[float, float]]:
        """From models trained on half of the operations, each scored on the other half."""
        models, calibration = [(lessons.model(method, False), views) for lessons, views in self._halves], {}
        truths = torch.cat([views.outcomes[views.graphs.asked] for _, views in models])
        for effect in (None, *EFFECTS):
            with torch.no_grad():
                logits = [m.outcomes(m.scores(m.read(v.graphs), effect), v.graphs)[v.graphs.asked] for m, v in models]
            calibration[effect or ""] = _calibrate(torch.cat(logits), truths)
        return calibration


def _log_odds(shares: Tensor) -> Tensor:
    return (shares / shares[..., :1]).log().clamp(min=IMPOSSIBLE)


def _calibrate(logits: Tensor, truths: Tensor) -> tuple[float, float]:
    possible = logits.gather(1, truths[:, None])[:, 0] > IMPOSSIBLE
    logits, truths = logits[possible], truths[possible]
    settings = torch.zeros(2, requires_grad=True)
    optimiser = torch.optim.LBFGS([settings], max_iter=20, line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimiser.zero_grad()
        adjusted = torch.cat([logits[:, :1] + settings[1], logits[:, 1:] / settings[0].exp()], 1)
        value = (
            functional.cross_entropy(adjusted, truths, reduction="sum") + _CALIBRATION_PULL * settings.square().sum()
        )
        (value := value / max(1, len(truths))).backward()
        return value

    optimiser.step(loss)
    temperature, idleness = settings.detach()
    return round(float(temperature.exp()), 3), round(float(idleness), 3)
