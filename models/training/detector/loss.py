"""ultralytics' detection loss and a mask loss, each counted only where the labels can tell."""

from types import SimpleNamespace
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from graphkb.models.detector.network import BOX_STRIDES, MASK_STRIDE, Detector, Maps
from graphkb.models.training.labels.samples import UNLABELLED
from graphkb.models.ultralytics_parts import v8DetectionLoss

_MASK_GAIN = 3.0


class DetectorLoss:
    def __init__(self, detector: Detector) -> None:
        self.card = detector.card
        gains = SimpleNamespace(box=7.5, cls=1.0, dfl=1.5)
        # The loss expects an ultralytics model, but reads only these three things from it.
        model = SimpleNamespace(parameters=detector.parameters, args=gains, model=[detector.detect])
        self.boxes = v8DetectionLoss(cast(nn.Module, model))

    def __call__(self, maps: Maps, batch: dict[str, Any]) -> Tensor:
        """The box, class, DFL and mask terms."""
        instruments, structures = len(self.card.instruments), len(self.card.structures)
        pixels = batch["masks"][:, None]  # at half the mask stride
        values = torch.arange(1, maps.masks.shape[1] + 1, device=pixels.device).view(1, -1, 1, 1)
        labelled = batch["labelled"][..., None, None]
        is_class, has_label = pixels == values, pixels != UNLABELLED
        # A pixel of one class is no other class, even one that its data set does not label.
        known = (labelled[:, instruments:] & has_label) | is_class.any(1, keepdim=True)
        # Nor is there an instrument tip away from every shaft.
        box_known = torch.cat(
            [
                labelled[:, :instruments] | _away_from(is_class[:, -1:] | ~_near(has_label, 5)),
                labelled[:, instruments : instruments + structures] | (known & ~is_class)[:, :structures],
            ],
            1,
        ).float()
        if not instruments + structures:  # the head then has one class, which is never trained or read
            box_known = torch.zeros_like(has_label).float()
        cells = [functional.avg_pool2d(box_known, 2 * stride // MASK_STRIDE) for stride in BOX_STRIDES]
        self.boxes.class_weights = (torch.cat([cell.flatten(2) for cell in cells], 2).transpose(1, 2) > 0.9).float()
        head = {**maps.head, "boxes": maps.head["boxes"].float(), "scores": maps.head["scores"].float()}
        box_terms = self.boxes.loss(head, batch)[0] / len(pixels)
        truth, weight = (functional.avg_pool2d(part.float(), 2) for part in (is_class, known))
        return torch.cat([box_terms, _MASK_GAIN * _mask_loss(maps.masks.float(), truth, weight)[None]])


def _near(region: Tensor, window: int) -> Tensor:
    return functional.max_pool2d(region.float(), window, 1, window // 2) > 0


def _away_from(region: Tensor) -> Tensor:
    return ~_near(region, 9)


def _mask_loss(logits: Tensor, truth: Tensor, weight: Tensor) -> Tensor:
    entropy = functional.binary_cross_entropy_with_logits(logits, truth, weight, reduction="sum")
    predicted = logits.sigmoid() * weight
    pixels = (0, 2, 3)
    dice = 1 - (2 * (predicted * truth).sum(pixels) + 1) / ((predicted + truth).sum(pixels) + 1)
    present = (truth.sum(pixels) > 0).float()
    return 2 * entropy / weight.sum().clamp(min=1) + (dice * present).sum() / present.sum().clamp(min=1)
