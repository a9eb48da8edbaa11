"""Training the detector, with checkpoints to resume from."""

import math
import re
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from graphkb import cores
from graphkb.models import checkpoint
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.detector.network import Detector
from graphkb.models.devices import choose_device
from graphkb.models.training.detector.batches import Batches
from graphkb.models.training.detector.gate import fit_gate
from graphkb.models.training.detector.learner import Learner, Recipe
from graphkb.models.training.detector.teaching import taught
from graphkb.models.training.labels.own_data import OwnData
from graphkb.models.training.labels.public_sets import PublicSets
from graphkb.models.training.labels.samples import Sample, drawn

_NAMES_CLASSES = re.compile(r"mask\.|detect\.cv3\.\d\.2\.")
_MOST_LOADERS = 8
_DRAWN_FRAMES = 200


def train(
    data: PublicSets | OwnData, output: Path, recipe: Recipe, device: str = "auto", seconds: float = math.inf
) -> Detector | None:
    """Train, or carry on from the checkpoint in output. Returns the averaged network, unless the seconds ran out."""
    device = choose_device(device)
    torch.manual_seed(recipe.seed)
    detector = _starting_point(data.new_card(recipe.backbone), recipe)
    detector.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    learner = Learner(detector, recipe, output)
    learner.resume()
    if not (loop := learner.loop).is_finished:
        samples = _samples(data, detector.card, recipe, device)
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


def _samples(data: PublicSets | OwnData, card: DetectorCard, recipe: Recipe, device: str) -> list[Sample]:
    samples = data.load("train", card)
    card.training_operations = sorted({*card.training_operations, *(sample.operation for sample in samples)})
    if recipe.teacher:
        teacher = Detector.load(checkpoint.model_folder(recipe.teacher)).to(device)
        card.inherit(teacher.card)
        samples = list(taught(teacher, samples, card))
    return [*samples, *drawn(min(_DRAWN_FRAMES, recipe.images), card)]


def _starting_point(card: DetectorCard, recipe: Recipe) -> Detector:
    if not recipe.start_from:
        return Detector(card, recipe.pretrained)
    earlier = Detector.load(checkpoint.model_folder(recipe.start_from))
    card.backbone = earlier.card.backbone
    card.inherit(earlier.card)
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
