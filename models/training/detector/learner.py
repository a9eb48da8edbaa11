"""A detector in training: its recipe, its learning rates and losses, and the folder that it resumes from."""

import math
from collections import deque
from collections.abc import Iterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from matplotlib.figure import Figure
from torch import Tensor

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.detector.backbones import backbone_named
from graphkb.models.detector.network import Detector
from graphkb.models.training.detector.loss import DetectorLoss
from graphkb.models.training.loop import Course, Loop
from graphkb.models.training.precision import mixed_precision

_RESUME_FILE = "resume.pt"
_SAVE_EVERY = 100
_HEAD_RATE = 2e-3
_REHEARSED_SHARE, _STORED_IMAGES = 0.3, 512
_Batch = dict[str, Tensor]


@dataclass(frozen=True)
class Recipe:
    backbone: str = "mobilenetv4"
    images: int = 120_000
    batch: int = 24
    seed: int = 0
    pretrained: bool = True
    start_from: str | None = None  # a trained model, whose backbone is then used
    teacher: str | None = None  # a trained model, to distil
    pictures: int = 0  # the most to take from frame labels
    hold_out: tuple[str, ...] = ()

    @property
    def steps(self) -> int:
        return math.ceil(self.images / self.batch)

    def to_record(self) -> dict[str, Any]:
        """Without the unused settings that version 0.1 lacked, so that its trainings resume."""
        return {name: value for name, value in asdict(self).items() if value or name not in ("pictures", "hold_out")}


class Learner:
    def __init__(self, detector: Detector, recipe: Recipe, folder: Path) -> None:
        self.detector, self.recipe, self.folder, steps = detector, recipe, folder, recipe.steps
        course = Course(
            steps,
            lambda step: _rate(step, steps),
            clip=10.0,
            pause_every=_SAVE_EVERY,
            terms=("box", "class", "DFL", "mask"),
            average_decay=1 - min(1, 16 / steps),
        )
        self.loop = Loop(detector, _groups(detector, recipe.batch), course)
        self._loss = DetectorLoss(detector)
        self._mixed_precision = mixed_precision(detector.mean.device)
        self._rehearsals = 0 if recipe.start_from else backbone_named(detector.card.backbone).rehearsals
        self._stored: deque[tuple[list[Tensor], _Batch]] = deque(maxlen=max(1, _STORED_IMAGES // recipe.batch))

    def losses(self, batch: _Batch) -> Iterator[Tensor]:
        """The batch's, and early on those of the heads alone on stored features."""
        batch = {name: tensor.to(self.detector.mean.device, non_blocking=True) for name, tensor in batch.items()}
        with self._mixed_precision:
            maps = self.detector(batch["images"])
        yield self._loss(maps, batch)
        if self._rehearsals and self.loop.steps_done < _REHEARSED_SHARE * self.recipe.steps:
            self._stored.append(([level.detach() for level in maps.backbone], batch))
            for position in torch.randperm(len(self._stored))[: self._rehearsals].tolist():
                levels, batch = self._stored[position]
                with self._mixed_precision:
                    maps = self.detector.heads(levels)
                yield self._loss(maps, batch)

    def save(self, is_complete: bool = False) -> None:
        """The last step is recorded only once the model is complete, so that what is interrupted after it is redone."""
        checkpoint.save(self.loop.result, self.detector.card, self.folder / checkpoint.DETECTOR_FILE)
        if is_complete or not self.loop.is_finished:
            self.loop.save_state(self.folder / _RESUME_FILE, self.recipe.to_record())
        self._plot_losses()

    def resume(self) -> None:
        if (self.folder / _RESUME_FILE).exists():
            earlier = checkpoint.read_card(self.folder / checkpoint.DETECTOR_FILE, DetectorCard)
            if earlier.classes != self.detector.card.classes:
                raise InputError(f"{self.folder} holds a training with other classes. Choose another output folder.")
            self.loop.resume(self.folder / _RESUME_FILE, self.recipe.to_record())

    def _plot_losses(self) -> None:
        figure = Figure((7, 4), layout="constrained")
        axes, (steps, *terms) = figure.add_subplot(xlabel="step", ylabel="loss"), zip(*self.loop.history, strict=True)
        for name, values in zip(self.loop.course.terms, terms, strict=True):
            axes.plot(steps, values, ".-", label=name)
        axes.legend()
        figure.savefig(self.folder / "losses.png", dpi=100)


def _rate(step: int, steps: int) -> float:
    warm_up = min(1, (step + 1) / (0.03 * steps))
    return warm_up * (0.02 + 0.49 * (1 + math.cos(math.pi * step / steps)))


def _groups(detector: Detector, batch: int) -> list[dict[str, Any]]:
    backbone_rate = backbone_named(detector.card.backbone).learning_rate
    groups: dict[tuple[float, float], list[torch.nn.Parameter]] = {}
    for name, weights in detector.named_parameters():
        if weights.requires_grad:
            rate = (backbone_rate if name.startswith("backbone.") else _HEAD_RATE) * math.sqrt(batch / Recipe.batch)
            groups.setdefault((rate, 0.05 if weights.ndim > 1 else 0.0), []).append(weights)
    return [{"params": group, "lr": rate, "weight_decay": decay} for (rate, decay), group in groups.items()]
