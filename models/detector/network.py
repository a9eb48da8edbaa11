"""The detector: a backbone, a feature pyramid, ultralytics' Detect head and a mask head."""

from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphkb.models import checkpoint
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.detector.backbones import backbone_named
from graphkb.models.ultralytics_parts import Conv, Detect

MASK_STRIDE = 8
BOX_STRIDES = (16, 32)


class Maps(NamedTuple):
    head: dict[str, Any]  # Detect's raw "boxes" and "scores", and its input "feats"
    masks: Tensor  # logits, (batch, anatomy + 1, H/8, W/8); the last channel is instrument shafts
    backbone: list[Tensor]  # strides 8, 16 and 32


class Detector(nn.Module):
    mean: Tensor
    deviation: Tensor
    gate: Tensor

    def __init__(self, card: DetectorCard, pretrained: bool = False) -> None:
        super().__init__()
        self.card = card
        choice = backbone_named(card.backbone)
        self.backbone = choice.build(pretrained)
        width = choice.pyramid_channels
        self.lateral = nn.ModuleList(Conv(channels, width, 1) for channels in self.backbone.channels)
        self.blend = nn.ModuleList(Conv(width, width, 3) for _ in range(3))
        self.detect = Detect(max(1, len(card.instruments) + len(card.structures)), ch=(width, width))
        self.detect.stride = torch.tensor(BOX_STRIDES, dtype=torch.float32)
        self.detect.bias_init()
        # Shafts are only an extra training task: they teach what an instrument looks like.
        self.mask = nn.Conv2d(width, len(card.anatomy) + 1, 1)
        self.mask.state_dict()["bias"].fill_(-2.5)
        self.register_buffer("gate", torch.tensor(card.gate), persistent=False)
        self.partner = None
        if card.partner:
            self.partner = Detector(card.model_copy(update={"backbone": card.partner, "partner": None}))
        for name, values in (("mean", (0.485, 0.456, 0.406)), ("deviation", (0.229, 0.224, 0.225))):
            self.register_buffer(name, 255 * torch.tensor(values).view(1, 3, 1, 1), persistent=False)

    @classmethod
    def load(cls, folder: Path) -> "Detector":
        path = folder / checkpoint.DETECTOR_FILE
        detector = cls(checkpoint.read_card(path, DetectorCard))
        checkpoint.load_weights(detector, path)
        return detector

    def forward(self, images: Tensor) -> Maps:
        """images: (batch, height, width, 3), RGB bytes, with sides divisible by 32."""
        maps = self.heads(self.backbone((images.permute(0, 3, 1, 2).float() - self.mean) / self.deviation))
        if not self.partner:
            return maps
        other = self.partner(images)
        boxes = (maps.head["boxes"] + other.head["boxes"]) / 2
        head = maps.head | {"boxes": boxes, "scores": _mean_chance(maps.head["scores"], other.head["scores"])}
        return Maps(head, _mean_chance(maps.masks, other.masks), maps.backbone)

    def heads(self, levels: list[Tensor]) -> Maps:
        coarse = self.blend[2](self.lateral[2](levels[2]))
        middle = self.blend[1](self.lateral[1](levels[1]) + functional.interpolate(coarse, scale_factor=2.0))
        fine = self.blend[0](self.lateral[0](levels[0]) + functional.interpolate(middle, scale_factor=2.0))
        head = self.detect.forward_head([middle, coarse], **self.detect.one2many)
        return Maps(head, self.mask(fine), levels)


def _mean_chance(one: Tensor, other: Tensor) -> Tensor:
    """As a logit. With the mean of the logits, either member's firm "no" would be a veto."""
    chance = ((one.float().sigmoid() + other.float().sigmoid()) / 2).clamp(1e-6, 1 - 1e-6)
    return (chance / (1 - chance)).log()


def overview(maps: Maps) -> Tensor:
    """One vector for each picture."""
    return torch.cat([level.float().mean((2, 3)) for level in maps.backbone[1:]], 1)
