"""Training the detector, with checkpoints to resume from."""

import logging
import math
import re
import time
from collections import deque
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn
from torch.utils.data import DataLoader

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.detector import plots
from graphkb.models.detector.backbones import backbone_named
from graphkb.models.detector.batches import Batches
from graphkb.models.detector.datasets import PublicSets
from graphkb.models.detector.gate import fit_gate
from graphkb.models.detector.loss import DetectorLoss
from graphkb.models.detector.network import Detector, Maps
from graphkb.models.detector.own_data import OwnData
from graphkb.models.detector.samples import drawn
from graphkb.models.detector.teaching import taught
from graphkb.models.devices import choose_device

log = logging.getLogger(__name__)
_RESUME_FILE = "resume.pt"
_NAMES_CLASSES = re.compile(r"mask\.|detect\.cv3\.\d\.2\.")
_HEAD_RATE = 2e-3
_SAVE_EVERY = 100
_DRAWN_FRAMES = 200
_REHEARSED_SHARE, _STORED_IMAGES = 0.3, 512


@dataclass(frozen=True)
class Recipe:
    backbone: str = "mobilenetv4"
    images: int = 120_000
    batch: int = 24
    seed: int = 0
    pretrained: bool = True
    start_from: str | None = None  # a trained model, whose backbone is then used
    teacher: str | None = None  # a trained model, to distil


def train(data: PublicSets | OwnData, output: Path, recipe: Recipe, device: str = "auto") -> Detector:
    """Train, or carry on from the checkpoint in output, and return the averaged network."""
    device = choose_device(device)
    torch.manual_seed(recipe.seed)
    detector = _starting_point(data.new_card(recipe.backbone), recipe)
    detector.to(device, memory_format=torch.channels_last)  # type: ignore[call-overload]
    card, samples = detector.card, data.load("train", detector.card)
    card.training_operations = sorted({*card.training_operations, *(sample.operation for sample in samples)})
    if recipe.teacher:
        teacher = Detector.load(checkpoint.model_folder(recipe.teacher)).to(device)
        _inherit(card, teacher.card)
        samples += list(taught(teacher, samples, card))
    samples += drawn(min(_DRAWN_FRAMES, recipe.images), card)
    steps = math.ceil(recipe.images / recipe.batch)
    optimiser = _optimiser(detector, recipe.batch)
    schedule = torch.optim.lr_scheduler.LambdaLR(optimiser, lambda step: _rate(step, steps))
    average = AveragedModel(detector, multi_avg_fn=get_ema_multi_avg_fn(1 - min(1, 16 / steps)), use_buffers=True)
    parts = {"detector": detector, "average": average, "optimiser": optimiser, "schedule": schedule}
    history = _resume(output / _RESUME_FILE, recipe, parts)

    batches = Batches(samples, card, recipe.batch, steps, recipe.seed)
    remaining = range(schedule.last_epoch, steps)
    loader = DataLoader(batches, None, sampler=remaining, num_workers=8 if device == "cuda" else 0)
    loss, started, recent = DetectorLoss(detector), time.monotonic(), []
    mixed_precision = torch.autocast(device, torch.bfloat16, enabled=device == "cuda")
    rehearsals = 0 if recipe.start_from else backbone_named(card.backbone).rehearsals
    stored: deque[tuple[list[Tensor], dict[str, Tensor]]] = deque(maxlen=max(1, _STORED_IMAGES // recipe.batch))

    def learn(maps: Maps, batch: dict[str, Tensor]) -> Tensor:
        terms = loss(maps, batch)
        optimiser.zero_grad()
        terms.sum().backward()
        torch.nn.utils.clip_grad_norm_(detector.parameters(), 10.0)
        optimiser.step()
        return terms.detach()

    detector.train()
    for done, batch in enumerate(loader, 1):
        batch = {name: tensor.to(device, non_blocking=True) for name, tensor in batch.items()}
        with mixed_precision:
            maps = detector(batch["images"])
        recent.append(learn(maps, batch))
        if rehearsals and schedule.last_epoch < _REHEARSED_SHARE * steps:
            stored.append(([level.detach() for level in maps.backbone], batch))
            for position in torch.randperm(len(stored))[:rehearsals].tolist():
                levels, labels = stored[position]
                with mixed_precision:
                    maps = detector.heads(levels)
                learn(maps, labels)
        schedule.step()
        average.update_parameters(detector)
        if schedule.last_epoch % _SAVE_EVERY == 0 or schedule.last_epoch == steps:
            checkpoint.save(average.module, card, output / checkpoint.DETECTOR_FILE)
            history.append([schedule.last_epoch, *torch.stack(recent).mean(0).tolist()])
            _save_state(output / _RESUME_FILE, recipe, parts, history)
            plots.losses(output / "losses.png", history)
            rate = done * recipe.batch / (time.monotonic() - started)
            message = "step %d of %d, %.0f images/s; loss: box %.2f, class %.2f, DFL %.2f, mask %.2f"
            log.info(message, schedule.last_epoch, steps, rate, *history[-1][1:])
            recent.clear()
    card.gate = fit_gate(Detector.load(output).to(device), samples)
    checkpoint.save(average.module, card, output / checkpoint.DETECTOR_FILE)
    return Detector.load(output)


def join(first: Path, second: Path, output: Path) -> None:
    """Write an ensemble of two trained detectors. Relation models read the features of the first."""
    lead, partner = Detector.load(first), Detector.load(second)
    if lead.partner or partner.partner:
        raise InputError("An ensemble has two detectors, and one of these is an ensemble already.")
    if not lead.card.has_classes_of(partner.card):
        raise InputError("An ensemble's detectors must have the same classes.")
    if (output / checkpoint.DETECTOR_FILE).exists():
        raise InputError(f"{output} already holds a detector. Choose another output folder.")
    lead.partner, lead.card.partner = partner, partner.card.backbone
    lead.card.gate = []  # averaging already silences what only one of them imagines
    _inherit(lead.card, partner.card)
    checkpoint.save(lead, lead.card, output / checkpoint.DETECTOR_FILE)


def _starting_point(card: DetectorCard, recipe: Recipe) -> Detector:
    if not recipe.start_from:
        return Detector(card, recipe.pretrained)
    earlier = Detector.load(checkpoint.model_folder(recipe.start_from))
    card.backbone = earlier.card.backbone
    _inherit(card, earlier.card)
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


def _inherit(card: DetectorCard, origin: DetectorCard) -> None:
    card.training_operations = sorted({*card.training_operations, *origin.training_operations})
    if origin.licence not in card.licence:
        card.licence += f" {origin.licence}"


def _rate(step: int, steps: int) -> float:
    warm_up = min(1, (step + 1) / (0.03 * steps))
    return warm_up * (0.02 + 0.49 * (1 + math.cos(math.pi * step / steps)))


def _optimiser(detector: Detector, batch: int) -> torch.optim.AdamW:
    backbone_rate = backbone_named(detector.card.backbone).learning_rate
    groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
    for name, weights in detector.named_parameters():
        if weights.requires_grad:
            rate = (backbone_rate if name.startswith("backbone.") else _HEAD_RATE) * math.sqrt(batch / Recipe.batch)
            groups.setdefault((rate, 0.05 if weights.ndim > 1 else 0.0), []).append(weights)
    return torch.optim.AdamW(
        [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()],
        fused=True,
    )


def _save_state(path: Path, recipe: Recipe, parts: dict, history: list[list[float]]) -> None:
    unfinished = path.with_suffix(".part")
    torch.save(
        {"recipe": asdict(recipe), "history": history} | {name: part.state_dict() for name, part in parts.items()},
        unfinished,
    )
    unfinished.replace(path)


def _resume(path: Path, recipe: Recipe, parts: dict) -> list[list[float]]:
    """Also returns the losses so far."""
    if not path.exists():
        return []
    state = torch.load(path, map_location="cpu", weights_only=True)
    if Recipe(**state["recipe"]) != recipe:
        raise InputError(f"{path.parent} holds a training with other settings. Choose another output folder.")
    if (
        checkpoint.read_card(path.with_name(checkpoint.DETECTOR_FILE), DetectorCard).classes
        != parts["detector"].card.classes
    ):
        raise InputError(f"{path.parent} holds a training with other classes. Choose another output folder.")
    for name, part in parts.items():
        part.load_state_dict(state[name])
    log.info("Resuming at step %d.", parts["schedule"].last_epoch)
    return state.get("history", [])
