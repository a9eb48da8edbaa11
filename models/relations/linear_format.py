"""Opens the first format of relation file: one linear layer, which is a pairwise model with a silent context."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.checkpoint import Card, DetectorCard, RelationCard

if TYPE_CHECKING:
    from graphkb.models.relations.network import RelationModel


class _LinearCard(Card):
    detector: str
    triplets: list[tuple[str, str, str]]
    threshold: float


def is_used_by(path: Path) -> bool:
    try:
        return bool(checkpoint.read_card(path, _LinearCard))
    except InputError:
        return False


def read_card(path: Path) -> RelationCard:
    old = checkpoint.read_card(path, _LinearCard)
    instruments = checkpoint.read_card(path.with_name(checkpoint.DETECTOR_FILE), DetectorCard).instruments
    verbs, targets = (sorted({triplet[part] for triplet in old.triplets}) for part in (1, 2))
    classes = list(dict.fromkeys([*instruments, *targets]))
    return RelationCard(**old.model_dump(exclude={"triplets"}), classes=classes, predicates=verbs, targets=targets)


def load_weights(model: RelationModel, path: Path) -> None:
    """Its layer's rows are idleness, the targets and the verbs. Its prior's columns are idleness and the triplets."""
    from safetensors.torch import load_file

    from graphkb.models.relations.network import IMPOSSIBLE

    card, old = model.card, {name: tensor.float() for name, tensor in load_file(path).items()}
    model.close_ups.centre, model.close_ups.scale = old["centre"], old["scale"]
    rows = [len(card.predicates) + card.classes.index(target) for target in card.targets]
    for name, weights in model.close_up.state_dict().items():
        idle, targets, verbs = old[f"linear.{name}"].split([1, len(card.targets), len(card.predicates)])
        weights[: len(verbs)], weights[rows] = verbs - idle, targets
    model.bias[..., 1:] = IMPOSSIBLE
    for column, (instrument, verb, target) in enumerate(checkpoint.read_card(path, _LinearCard).triplets, 1):
        prior = old["prior"][row := card.classes.index(instrument)]
        model.bias[row, card.classes.index(target), card.predicates.index(verb) + 1] = prior[column] - prior[0]
