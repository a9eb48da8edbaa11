"""Training the detector, with checkpoints to resume from."""

import logging
import math
import re
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from graphkb import cores
from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.detector.network import Detector
from graphkb.models.devices import choose_device
from graphkb.models.training import splits
from graphkb.models.training.detector.batches import Batches
from graphkb.models.training.detector.gate import fit_gate
from graphkb.models.training.detector.learner import Learner, Recipe
from graphkb.models.training.detector.teaching import taught
from graphkb.models.training.frames.labels import FrameLabels
from graphkb.models.training.frames.teacher import Teacher, named_samples
from graphkb.models.training.labels.own_data import OwnData
from graphkb.models.training.labels.public_sets import PublicSets
from graphkb.models.training.labels.samples import Sample, drawn

log = logging.getLogger(__name__)
_NAMES_CLASSES = re.compile(r"mask\.|detect\.cv3\.\d\.2\.")
_MOST_LOADERS = 8
_DRAWN_FRAMES = 200


def train(
    data: PublicSets | OwnData | FrameLabels,
    output: Path,
    recipe: Recipe,
    device: str = "auto",
    seconds: float = math.inf,
    beside: FrameLabels | None = None,
) -> Detector | None:
    """Train, or carry on from the checkpoint in output. Returns the averaged network, unless the seconds ran out.

    beside: frame labels to learn from as well as the data's boxes.
    """
    device = choose_device(device)
    torch.manual_seed(recipe.seed)
    detector = _starting_point(data.new_card(recipe.backbone), recipe)
    detector.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    learner = Learner(detector, recipe, output)
    learner.resume()
    if not (loop := learner.loop).is_finished:
        samples = _samples(data, beside, detector.card, recipe, output, device)
        batches = Batches(samples, detector.card, recipe.batch, recipe.steps, recipe.seed)
        workers = min(_MOST_LOADERS, cores.granted() - 1) if device == "cuda" else 0  # a CPU's cores are all in use
        loader = DataLoader(batches, None, sampler=range(loop.steps_done, recipe.steps), num_workers=workers)
        output.mkdir(parents=True, exist_ok=True)
        loop.run(loader, learner.losses, learner.save, seconds=seconds)
        if not loop.is_finished:
            return None
        detector.card.gate = fit_gate(Detector.load(output).to(device), samples)
        learner.save(is_complete=True)
    return Detector.load(output)


def _samples(
    data: PublicSets | OwnData | FrameLabels,
    beside: FrameLabels | None,
    card: DetectorCard,
    recipe: Recipe,
    output: Path,
    device: str,
) -> list[Sample]:
    frames = data if isinstance(data, FrameLabels) else beside
    samples = [] if isinstance(data, FrameLabels) else data.load("train", card)
    if recipe.teacher or frames:
        name = recipe.teacher or recipe.start_from or "fast"
        teacher = Teacher(checkpoint.model_folder(name), output, device)
        _inherit(card, teacher.card, recipe, f"The teacher {name}")
        if recipe.teacher and samples:
            samples = list(taught(teacher.detector, samples, card))
        if frames:
            samples += named_samples(teacher, frames.sample("train", min(recipe.pictures, recipe.images)), card)
    if frames is data and not any(sample.boxes for sample in samples):
        raise InputError("The teacher found no box for the frame labels to name in any training picture.")
    card.training_operations = sorted({*card.training_operations, *(sample.operation for sample in samples)})
    if unboxed := sorted(set(card.instruments) - {name for sample in samples for name, _ in sample.boxes}):
        log.warning("No training picture has a box of %s.", ", ".join(unboxed))
    return [*samples, *drawn(min(_DRAWN_FRAMES, recipe.images), card)]


def _inherit(card: DetectorCard, origin: DetectorCard, recipe: Recipe, who: str) -> None:
    splits.warn_if_seen(recipe.hold_out, origin, who)
    card.inherit(origin)


def _starting_point(card: DetectorCard, recipe: Recipe) -> Detector:
    if not recipe.start_from:
        return Detector(card, recipe.pretrained)
    earlier = Detector.load(checkpoint.model_folder(recipe.start_from))
    card.backbone = earlier.card.backbone
    _inherit(card, earlier.card, recipe, f"The starting model {recipe.start_from}")
    earlier.partner = None  # of an ensemble, only the first detector goes on
    detector, weights = Detector(card), earlier.state_dict()
    if not card.has_classes_of(earlier.card):  # the last layers start afresh
        own = detector.state_dict()
        weights = {
            name: rows
            for name, rows in weights.items()
            if rows.shape == own[name].shape and not _NAMES_CLASSES.match(name)
        }
    detector.load_state_dict(weights, strict=False)
    return detector
