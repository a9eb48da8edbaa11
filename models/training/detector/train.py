"""Training the detector, with checkpoints to resume from."""

import logging
import re
import time
from pathlib import Path

import torch
from torch.utils.data import DataLoader

from graphkb.models import checkpoint
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.detector.network import Detector
from graphkb.models.devices import choose_device
from graphkb.models.evaluation import plots
from graphkb.models.training.detector.batches import Batches
from graphkb.models.training.detector.gate import fit_gate
from graphkb.models.training.detector.learner import Learner, Recipe
from graphkb.models.training.detector.teaching import taught
from graphkb.models.training.labels.own_data import OwnData
from graphkb.models.training.labels.public_sets import PublicSets
from graphkb.models.training.labels.samples import Sample, drawn

log = logging.getLogger(__name__)
_NAMES_CLASSES = re.compile(r"mask\.|detect\.cv3\.\d\.2\.")
_SAVE_EVERY = 100
_DRAWN_FRAMES = 200


def train(data: PublicSets | OwnData, output: Path, recipe: Recipe, device: str = "auto") -> Detector:
    """Train, or carry on from the checkpoint in output, and return the averaged network."""
    device = choose_device(device)
    torch.manual_seed(recipe.seed)
    detector = _starting_point(data.new_card(recipe.backbone), recipe)
    detector.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    learner = Learner(detector, recipe)
    learner.resume(output)
    if learner.steps_done:
        log.info("Resuming at step %d.", learner.steps_done)
    if learner.steps_done < recipe.steps:
        samples = _samples(data, detector.card, recipe, device)
        _take_steps(learner, samples, output, device)
        learner.save_weights(output)
        detector.card.gate = fit_gate(Detector.load(output).to(device), samples)
        learner.save(output)  # only now does the folder say that training has finished
    return Detector.load(output)


def _samples(data: PublicSets | OwnData, card: DetectorCard, recipe: Recipe, device: str) -> list[Sample]:
    samples = data.load("train", card)
    card.training_operations = sorted({*card.training_operations, *(sample.operation for sample in samples)})
    if recipe.teacher:
        teacher = Detector.load(checkpoint.model_folder(recipe.teacher)).to(device)
        card.inherit(teacher.card)
        samples = list(taught(teacher, samples, card))
    return [*samples, *drawn(min(_DRAWN_FRAMES, recipe.images), card)]


def _take_steps(learner: Learner, samples: list[Sample], output: Path, device: str) -> None:
    recipe, steps = learner.recipe, learner.recipe.steps
    batches = Batches(samples, learner.detector.card, recipe.batch, steps, recipe.seed)
    loader = DataLoader(batches, None, sampler=range(learner.steps_done, steps), num_workers=8 * (device == "cuda"))
    output.mkdir(parents=True, exist_ok=True)
    started, recent = time.monotonic(), []
    for done, batch in enumerate(loader, 1):
        recent.append(learner.step({name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()}))
        if learner.steps_done % _SAVE_EVERY == 0 or learner.steps_done == steps:
            learner.history.append([learner.steps_done, *torch.stack(recent).mean(0).tolist()])
            recent.clear()
            if learner.steps_done < steps:
                learner.save(output)
            plots.losses(output / "losses.png", learner.history)
            rate = done * recipe.batch / (time.monotonic() - started)
            message = "step %d of %d, %.0f images/s; loss: box %.2f, class %.2f, DFL %.2f, mask %.2f"
            log.info(message, learner.steps_done, steps, rate, *learner.history[-1][1:])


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
