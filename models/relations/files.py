"""A model folder's relation files: the default one, and one for each other method trained. Loading aside, no torch."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.checkpoint import RelationCard
from graphkb.models.relations.methods import Method

if TYPE_CHECKING:
    from graphkb.models.detector.network import Detector
    from graphkb.models.relations.network import RelationModel


class RelationFile(NamedTuple):
    path: Path
    card: RelationCard
    method: Method


def path_for(folder: Path, method: Method | None) -> Path:
    return folder / (f"relations-{method.trained}.safetensors" if method else checkpoint.RELATIONS_FILE)


def paths_in(folder: Path) -> list[Path]:
    return list(folder.glob("relations*.safetensors"))


def find(folder: Path, method: str | None = None) -> RelationFile:
    wanted = Method.parse(method) if method else None
    # The file of a named method comes first, and with no name the default does.
    paths = sorted(paths_in(folder), key=lambda path: (path != path_for(folder, wanted), path))
    cards = {path: checkpoint.read_card(path, RelationCard) for path in paths}
    files = [RelationFile(path, card, Method.parse(card.method)) for path, card in cards.items()]
    fitting = [file for file in files if wanted is None or file.method.trained == wanted.trained]
    if not fitting:
        has = f"It has {', '.join(sorted({str(file.method) for file in files}))}. " if files else ""
        option = f" --method {wanted.trained}" if wanted else ""
        raise InputError(
            f"The model {folder.name} has no {wanted.trained if wanted else 'trained'} relation model. {has}"
            f"Train one with `graphkb train relations{option}`."
        )
    file = fitting[0]
    if file.card.detector != checkpoint.digest(folder / checkpoint.DETECTOR_FILE):
        raise InputError(f"{file.path} was trained on another detector. Run `graphkb train relations` again.")
    return file._replace(method=wanted or file.method)


def load(file: RelationFile, detector: Detector) -> RelationModel:
    from graphkb.models.relations.features import feature_sizes
    from graphkb.models.relations.network import RelationModel

    model = RelationModel(file.card.model_copy(update=feature_sizes(detector)))
    checkpoint.load_weights(model, file.path)
    return model
