"""Training relation models and writing them to a model folder."""

import logging
import shutil
from collections.abc import Sequence
from pathlib import Path

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.detector.network import Detector
from graphkb.models.relations import files
from graphkb.models.relations.methods import DEFAULT, Method
from graphkb.models.relations.network import RelationModel
from graphkb.models.training import splits
from graphkb.models.training.relations.examples import SurgicalLabels
from graphkb.models.training.relations.fitting import Trainer
from graphkb.models.training.relations.general import GeneralLessons
from graphkb.models.training.relations.surgical import Material, SurgicalLessons
from graphkb.scene import SceneGraph

log = logging.getLogger(__name__)


def train_surgical(
    output: Path, labels: SurgicalLabels, methods: Sequence[Method] = (), views: int = 4, detector: str | None = None
) -> list[Path]:
    """detector: the model whose detector is copied, when the output has none."""
    own = output / checkpoint.DETECTOR_FILE
    source = own if own.exists() and not detector else checkpoint.model_folder(detector or "fast") / own.name
    if own.exists() and checkpoint.digest(own) != checkpoint.digest(source):
        raise InputError(f"{output} already holds another detector. Choose another output folder.")
    frozen = Detector.load(source.parent)
    splits.warn_if_seen(labels.held_out, frozen.card, "The detector")
    lessons = SurgicalLessons(Material(frozen, labels, views))
    if not lessons.operations:
        log.warning("No label has a picture, so the model answers from how often each triplet occurs.")
    if not own.exists():
        output.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, own)
    lessons.card.detector = checkpoint.digest(own)
    return [_save(lessons.model(method), method, output, bool(methods)) for method in _each_once(methods)]


def train_general(output: Path, scenes: Sequence[SceneGraph], methods: Sequence[Method] = ()) -> list[Path]:
    if (output / checkpoint.DETECTOR_FILE).exists():
        raise InputError(f"These labels are not of surgery, so they do not fit the detector in {output}.")
    trainer = Trainer(GeneralLessons(scenes))
    return [_save(trainer.model(method), method, output, bool(methods)) for method in _each_once(methods)]


def _each_once(methods: Sequence[Method]) -> list[Method]:
    """Of methods that differ only at inference, the first."""
    return list({method.trained: method for method in reversed(methods)}.values())[::-1] or [Method.parse(DEFAULT)]


def _save(model: RelationModel, method: Method, output: Path, is_named: bool) -> Path:
    path = files.path_for(output, method if is_named else None)
    if model.method != method.trained:
        raise InputError(f"{method} needs labels with pictures. Attach their media with `graphkb import media`.")
    checkpoint.save(model, model.card.model_copy(update={"method": str(method)}), path)
    return path
