"""Training the relation model on a frozen detector's features."""

import logging
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from graphkb.cholec import Triplet
from graphkb.models import checkpoint, synthetic
from graphkb.models.augment import View, relight
from graphkb.models.checkpoint import RelationCard
from graphkb.models.detector.network import Detector
from graphkb.models.relations.network import RelationModel, instrument_features

log = logging.getLogger(__name__)
_DRAWN_FRAMES = 60
_IMPOSSIBLE = -100.0
_STEPS, _BATCH, _RATE, _DECAY = 400, 256, 1e-3, 60.0


@dataclass
class Example:
    """One picture, with each boxed instrument and what it does."""

    operation: str
    image: np.ndarray
    triplets: list[Triplet]
    boxes: list[np.ndarray]


@dataclass
class Features:
    """One row for each instrument in each view of each picture."""

    rows: Tensor
    triplets: list[Triplet]
    operations: list[str]

    def without(self, operation: str) -> "Features":
        kept = [i for i, name in enumerate(self.operations) if name != operation]
        return Features(self.rows[kept], [self.triplets[i] for i in kept], [self.operations[i] for i in kept])


def train(folder: Path, examples: list[Example], common: Counter[Triplet], views: int) -> None:
    """Write a relation model beside the detector in folder. common: triplet counts in whole operations."""
    detector = Detector.load(folder)
    model = fit(detector, extract(detector, [*examples, *drawn_examples()], views), common)
    model.card.detector = checkpoint.digest(folder / checkpoint.DETECTOR_FILE)
    checkpoint.save(model, model.card, folder / checkpoint.RELATIONS_FILE)


def drawn_examples() -> Iterable[Example]:
    for seed in range(1, _DRAWN_FRAMES + 1):
        drawing = synthetic.draw(2 + 27 * seed / _DRAWN_FRAMES, seed)
        triplets = [Triplet(step.instrument, step.verb, step.target) for step, _ in drawing.tips]
        yield Example("synthetic", drawing.image, triplets, [box for _, box in drawing.tips])


@torch.no_grad()
def extract(detector: Detector, examples: Sequence[Example], views: int) -> Features:
    random, size = np.random.default_rng(0), (detector.card.width, detector.card.height)
    rows, triplets, operations = [], [], []
    for done, example in enumerate(examples, 1):
        chosen = [View(random, size, size, 0.6) for _ in range(views)]
        images = np.stack([relight(random, view.picture(example.image), 0.7) for view in chosen])
        boxes = np.array([[view.box(box)[0] for box in example.boxes] for view in chosen], np.float32)
        rows.append(instrument_features(detector(torch.from_numpy(images)), torch.from_numpy(boxes)).flatten(0, 1))
        triplets += example.triplets * views
        operations += [example.operation] * len(rows[-1])
        if done % 250 == 0:
            log.info("Features of %d of %d pictures.", done, len(examples))
    return Features(torch.cat(rows), triplets, operations)


def fit(detector: Detector, features: Features, common: Counter[Triplet], steps: int = _STEPS) -> RelationModel:
    """With no steps, this is the baseline that answers from P(triplet | instrument) alone."""
    torch.manual_seed(0)
    names, counts = detector.card.instruments, Counter(features.triplets)
    known = sorted((i, v, t) for i, v, t in counts + common if v and t and i in names)
    operations = sorted(set(features.operations) - {"synthetic"})
    card = RelationCard(detector="", triplets=known, training_operations=operations)
    model = RelationModel(card, len(names), features.rows.shape[1])
    model.centre, model.scale = features.rows.mean(0), features.rows.std(0) + 0.1 * features.rows.std(0).mean()
    outcomes = torch.tensor([outcome_of(card, triplet) for triplet in features.triplets])
    instruments = torch.tensor([names.index(triplet.instrument) for triplet in features.triplets])
    # The boxed frames were picked for their instruments, so their mix of actions is not an operation's.
    # Learn what the picture adds to their prior, then answer with one that also knows whole operations.
    boxed = _shares(card, names, counts)
    model.prior = _log(boxed)
    optimiser = torch.optim.AdamW(model.parameters(), _RATE, weight_decay=_DECAY)
    for step in range(steps):
        optimiser.param_groups[0]["lr"] = _RATE * (1 - step / steps)
        batch = torch.randint(len(outcomes), (_BATCH,))
        loss = functional.cross_entropy(model(features.rows[batch], instruments[batch]), outcomes[batch])
        optimiser.zero_grad()
        loss.backward()
        optimiser.step()
    model.prior = _log((boxed + _shares(card, names, common or counts)) / 2)
    return model.eval()


def outcome_of(card: RelationCard, triplet: Triplet) -> int:
    return card.triplets.index(triplet) + 1 if triplet.verb else 0  # type: ignore[arg-type]


def _shares(card: RelationCard, names: list[str], counts: Counter[Triplet]) -> Tensor:
    """P(outcome | instrument), with a little weight on each of an instrument's own outcomes."""
    table = torch.zeros(len(names), len(card.triplets) + 1)
    for triplet in [*map(Triplet, names), *(Triplet(*known) for known in card.triplets)]:
        table[names.index(triplet.instrument), outcome_of(card, triplet)] = counts[triplet] + 1
    return table / table.sum(1, keepdim=True)


def _log(shares: Tensor) -> Tensor:
    return shares.log().clamp(min=_IMPOSSIBLE)
