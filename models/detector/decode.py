"""Raw maps to detections. Shapes are fixed, so this runs batched on a GPU and compiles with the network."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional
from ultralytics.utils.tal import dist2bbox, make_anchors

from graphkb.models.detector.network import BOX_STRIDES, Detector, Maps

INSTRUMENT_SLOTS = 8
_CANDIDATES = 64
_SAME_OBJECT_IOU = 0.45
_SAME_OBJECT_COVER = 0.8


class Detections(NamedTuple):
    """Slots: INSTRUMENT_SLOTS instruments, best first, then one for each anatomy class."""

    boxes: Tensor  # (batch, slots, 4), xyxy from 0 to 1
    scores: Tensor  # (batch, slots)
    classes: Tensor  # (batch, slots), positions in the card's classes


def decode(detector: Detector, maps: Maps) -> Detections:
    card = detector.card
    boxes = _anchor_boxes(detector, maps)
    scores = maps.head["scores"].float().sigmoid()
    tools = _distinct_instruments(boxes, scores[:, : len(card.instruments)])
    structure_scores, anchors = scores[:, len(card.instruments) :].max(2)
    organ_boxes, organ_scores = _mask_boxes(maps.masks[:, len(card.structures) : -1].float())
    anatomy = torch.arange(len(card.instruments), len(card.classes), device=boxes.device)
    return Detections(
        torch.cat([tools.boxes, _take(boxes, anchors), organ_boxes], 1),
        torch.cat([tools.scores, structure_scores, organ_scores], 1),
        torch.cat([tools.classes, anatomy.expand(boxes.shape[0], -1)], 1),
    )


def overlaps(first: Tensor, second: Tensor) -> tuple[Tensor, Tensor]:
    """IoU, and the share of the smaller box that is covered: (batch, n, 4), (batch, m, 4) to (batch, n, m)."""
    first, second = first[:, :, None], second[:, None]
    sides = torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(first[..., :2], second[..., :2])
    shared = sides[..., 0].clamp(min=0) * sides[..., 1].clamp(min=0)
    one, other = ((box[..., 2] - box[..., 0]) * (box[..., 3] - box[..., 1]) for box in (first, second))
    return shared / (one + other - shared + 1e-7), shared / (torch.minimum(one, other) + 1e-7)


def _take(boxes: Tensor, index: Tensor) -> Tensor:
    return boxes.gather(1, index[..., None].expand(-1, -1, 4))


def _anchor_boxes(detector: Detector, maps: Maps) -> Tensor:
    features = [level.float() for level in maps.head["feats"]]
    points, strides = make_anchors(features, BOX_STRIDES, 0.5)
    distances = detector.detect.dfl(maps.head["boxes"].float()).transpose(1, 2)
    height, width = (side * BOX_STRIDES[0] for side in features[0].shape[2:])
    pixels = dist2bbox(distances, points, xywh=False) * strides
    return (pixels / pixels.new_tensor([width, height, width, height])).clamp(0, 1)


def _distinct_instruments(boxes: Tensor, scores: Tensor) -> Detections:
    """Matrix NMS across classes, so that one instrument never gets two names."""
    best, classes = scores.max(1)
    best, anchors = best.topk(_CANDIDATES)
    boxes, classes = _take(boxes, anchors), classes.gather(1, anchors)
    iou, cover = overlaps(boxes, boxes)
    same_class = classes[:, :, None] == classes[:, None]
    same = ((iou > _SAME_OBJECT_IOU) | ((cover > _SAME_OBJECT_COVER) & same_class)).float()
    rank = torch.arange(_CANDIDATES, device=boxes.device)
    beaten = (same * (rank[:, None] < rank).float()).amax(1)
    kept, slots = (best * (1 - beaten)).topk(INSTRUMENT_SLOTS)
    return Detections(_take(boxes, slots), kept, classes.gather(1, slots))


def _mask_boxes(logits: Tensor) -> tuple[Tensor, Tensor]:
    """A box round each smoothed mask at half its peak, and the peak as its score."""
    smooth = functional.avg_pool2d(logits.sigmoid(), 3, 1, 1, count_include_pad=False)
    peak = smooth.amax((2, 3))
    edges = []
    for profile in (smooth.amax(2), smooth.amax(3)):
        cells = profile.shape[-1]
        inside = (profile >= peak[..., None] / 2).float()
        reach = torch.arange(1, cells + 1, device=logits.device) / cells
        edges.append((1 - (inside * reach.flip(0)).amax(-1), (inside * reach).amax(-1)))
    (left, right), (top, bottom) = edges
    return torch.stack([left, top, right, bottom], -1), peak
