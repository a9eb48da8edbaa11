"""A detector in training: its optimiser, schedule and running average, and saving them to resume from."""

import math
from collections import deque
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch
from torch import Tensor
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.detector.backbones import backbone_named
from graphkb.models.detector.network import Detector, Maps
from graphkb.models.training.detector.loss import DetectorLoss
from graphkb.models.training.precision import mixed_precision

_RESUME_FILE = "resume.pt"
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

    @property
    def steps(self) -> int:
        return math.ceil(self.images / self.batch)


class Learner:
    def __init__(self, detector: Detector, recipe: Recipe) -> None:
        self.detector, self.recipe = detector.train(), recipe
        self.optimiser = _optimiser(detector, recipe.batch)
        self.schedule = torch.optim.lr_scheduler.LambdaLR(self.optimiser, lambda step: _rate(step, recipe.steps))
        decay = 1 - min(1, 16 / recipe.steps)
        self.average = AveragedModel(detector, multi_avg_fn=get_ema_multi_avg_fn(decay), use_buffers=True)
        self.history: list[list[float]] = []  # a step, and the mean loss terms up to it
        self._loss = DetectorLoss(detector)
        self._mixed_precision = mixed_precision(detector.mean.device)
        self._rehearsals = 0 if recipe.start_from else backbone_named(detector.card.backbone).rehearsals
        self._stored: deque[tuple[list[Tensor], _Batch]] = deque(maxlen=max(1, _STORED_IMAGES // recipe.batch))

    @property
    def steps_done(self) -> int:
        return self.schedule.last_epoch

    def step(self, batch: _Batch) -> Tensor:
        """Returns the loss terms."""
        with self._mixed_precision:
            maps = self.detector(batch["images"])
        terms = self._learn(maps, batch)
        if self._rehearsals and self.steps_done < _REHEARSED_SHARE * self.recipe.steps:
            self._stored.append(([level.detach() for level in maps.backbone], batch))
            self._rehearse()
        self.schedule.step()
        self.average.update_parameters(self.detector)
        return terms

    def save_weights(self, folder: Path) -> None:
        checkpoint.save(self.average.module, self.detector.card, folder / checkpoint.DETECTOR_FILE)

    def save(self, folder: Path) -> None:
        self.save_weights(folder)
        state = {name: part.state_dict() for name, part in self._parts().items()}
        unfinished = (folder / _RESUME_FILE).with_suffix(".part")
        torch.save(state | {"recipe": asdict(self.recipe), "history": self.history}, unfinished)
        unfinished.replace(folder / _RESUME_FILE)

    def resume(self, folder: Path) -> None:
        if not (folder / _RESUME_FILE).exists():
            return
        state = torch.load(folder / _RESUME_FILE, map_location="cpu", weights_only=True)
        if Recipe(**state["recipe"]) != self.recipe:
            raise InputError(f"{folder} holds a training with other settings. Choose another output folder.")
        if checkpoint.read_card(folder / checkpoint.DETECTOR_FILE, DetectorCard).classes != self.detector.card.classes:
            raise InputError(f"{folder} holds a training with other classes. Choose another output folder.")
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.history = state.get("history", [])

    def _parts(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("detector", "average", "optimiser", "schedule")}

    def _rehearse(self) -> None:
        for position in torch.randperm(len(self._stored))[: self._rehearsals].tolist():
            levels, batch = self._stored[position]
            with self._mixed_precision:
                maps = self.detector.heads(levels)
            self._learn(maps, batch)

    def _learn(self, maps: Maps, batch: _Batch) -> Tensor:
        terms = self._loss(maps, batch)
        self.optimiser.zero_grad()
        terms.sum().backward()
        torch.nn.utils.clip_grad_norm_(self.detector.parameters(), 10.0)
        self.optimiser.step()
        return terms.detach()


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
