"""Raw maps to detections. Shapes are fixed, so this runs batched on a GPU and compiles with the network."""

from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn import functional

from graphkb.models.detector.network import BOX_STRIDES, Detector, Maps, overview
from graphkb.models.ultralytics_parts import dist2bbox, make_anchors

INSTRUMENT_SLOTS = 10
_CANDIDATES = 128
_SAME_OBJECT_IOU = 0.45
_SAME_OBJECT_COVER = 0.8
_SECOND_NAME = 0.15  # of its score
_MASK_EDGE = 0.35  # of the peak


class Detections(NamedTuple):
    """Slots: INSTRUMENT_SLOTS instruments, best first, then one for each anatomy class."""

    boxes: Tensor  # (batch, slots, 4), xyxy from 0 to 1
    scores: Tensor  # (batch, slots)
    classes: Tensor  # (batch, slots), positions in the card's classes


def decode(detector: Detector, maps: Maps) -> Detections:
    card = detector.card
    boxes = _anchor_boxes(detector, maps)
    scores = maps.head["scores"].float().sigmoid()
    instruments = len(card.instruments)
    tools = _distinct_instruments(boxes, scores[:, :instruments] if instruments else scores[:, :1] * 0)
    parts = [(tools.boxes, tools.scores)]
    if card.structures:
        best, anchors = scores[:, instruments:].max(2)
        parts.append((_take(boxes, anchors), best))
    if card.organs:
        parts.append(_mask_boxes(maps.masks[:, len(card.structures) : -1].float()))
    anatomy = torch.arange(instruments, len(card.classes), device=boxes.device).expand(boxes.shape[0], -1)
    classes = torch.cat([tools.classes, anatomy], 1) if card.anatomy else tools.classes
    boxes, scores = (torch.cat(column, 1) for column in zip(*parts, strict=True))
    if card.gate:
        scores = scores * ((overview(maps) * detector.gate[:-1]).sum(1, keepdim=True) + detector.gate[-1] > 0)
    return Detections(boxes, scores, classes)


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
    """Matrix NMS. A second name for one instrument is kept, but with a score under the default thresholds."""
    best, candidates = scores.flatten(1).topk(_CANDIDATES)
    anchors = scores.shape[2]
    boxes, classes = _take(boxes, candidates % anchors), candidates // anchors
    iou, cover = overlaps(boxes, boxes)
    rank = torch.arange(_CANDIDATES, device=boxes.device)
    is_better = rank[:, None] < rank
    overlapping = (iou > _SAME_OBJECT_IOU) & is_better
    repeated = (overlapping | ((cover > _SAME_OBJECT_COVER) & is_better)) & (classes[:, :, None] == classes[:, None])
    penalty = torch.maximum(repeated.float(), (1 - _SECOND_NAME) * overlapping.float()).amax(1)
    kept, slots = (best * (1 - penalty)).topk(INSTRUMENT_SLOTS)
    return Detections(_take(boxes, slots), kept, classes.gather(1, slots))


def _mask_boxes(logits: Tensor) -> tuple[Tensor, Tensor]:
    """A box round each smoothed mask. Its score is the mean of the mask's core, since the peak is nearly always 1."""
    smooth = functional.avg_pool2d(logits.sigmoid(), 3, 1, 1, count_include_pad=False)
    peak = smooth.amax((2, 3))
    edges = []
    for profile in (smooth.amax(2), smooth.amax(3)):
        cells = profile.shape[-1]
        inside = (profile >= _MASK_EDGE * peak[..., None]).float()
        reach = torch.arange(1, cells + 1, device=logits.device) / cells
        edges.append((1 - (inside * reach.flip(0)).amax(-1), (inside * reach).amax(-1)))
    (left, right), (top, bottom) = edges
    core = (smooth >= peak[..., None, None] / 2).float()
    return torch.stack([left, top, right, bottom], -1), (smooth * core).sum((2, 3)) / core.sum((2, 3))
