"""From a detector's maps and boxes to the graph of a frame's instruments and every possible target."""

import torch
from torch import Tensor
from torch.nn import functional

from graphkb.models.checkpoint import DetectorCard, RelationCard
from graphkb.models.detector.decode import INSTRUMENT_SLOTS, Detections
from graphkb.models.detector.network import Detector, Maps
from graphkb.models.relations.graphs import Graphs, at
from graphkb.models.relations.outcomes import SURE

_WIDER = 2.5


def feature_sizes(detector: Detector) -> dict[str, int]:
    looks = len(detector.card.anatomy) + 1 + detector.backbone.channels[1]
    return {"look_features": looks, "close_up_features": 3 * (looks + detector.backbone.channels[2]) + 4}


def instruments_of(found: Detections) -> Detections:
    return Detections(*(part[:, :INSTRUMENT_SLOTS] for part in found))


def frame_graphs(
    detector: DetectorCard, card: RelationCard, maps: Maps, found: Detections, tools: Detections
) -> Graphs:
    """The nodes are the card's targets, boxed where they were found, and then the tools."""
    batch, count, device = len(tools.boxes), tools.boxes.shape[1], tools.boxes.device
    slots = [detector.anatomy.index(name) + 1 if name in detector.anatomy else 0 for name in card.targets]
    anatomy = found.boxes[:, INSTRUMENT_SLOTS:] * (found.scores[:, INSTRUMENT_SLOTS:, None] >= SURE)
    boxes = torch.cat([functional.pad(anatomy, (0, 0, 1, 0))[:, slots], tools.boxes], 1)
    targets = torch.tensor([card.classes.index(name) for name in card.targets], device=device).expand(batch, -1)
    grid = torch.meshgrid(
        len(slots) + torch.arange(count, device=device), torch.arange(len(slots), device=device), indexing="ij"
    )
    pairs = torch.stack(grid, -1).expand(batch, -1, -1, -1)

    subjects, objects = (at(boxes, pairs[..., end].flatten(1)) for end in (0, 1))
    objects = torch.where(objects[..., 2:3] > 0, objects, subjects)
    unions = torch.cat([torch.minimum(subjects, objects)[..., :2], torch.maximum(subjects, objects)[..., 2:]], -1)
    levels = (maps.masks.float().sigmoid(), maps.backbone[1].float(), maps.backbone[2].float())
    return Graphs(
        labels=torch.cat([targets, tools.classes], 1),
        boxes=boxes,
        informs=torch.cat([targets >= 0, tools.scores >= SURE], 1),
        looks=_pooled(levels[:2], boxes),
        pairs=pairs,
        asked=tools.scores > 0,
        unions=_pooled(levels[:2], unions),
        close_ups=_close_ups(levels, tools.boxes),
    )


def _close_ups(levels: tuple[Tensor, ...], boxes: Tensor) -> Tensor:
    """The tip, its surroundings and the whole frame, with the anatomy at each."""
    centres, halves = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]) / 2
    wider = torch.cat([centres - _WIDER * halves, centres + _WIDER * halves], -1)
    whole = torch.cat([centres * 0, centres * 0 + 1], -1)
    return torch.cat([*_pooled(levels, torch.cat([boxes, wider, whole], 1)).chunk(3, 1), centres, halves], -1)


def _pooled(levels: tuple[Tensor, ...], boxes: Tensor) -> Tensor:
    """An empty box gets the mean of the whole frame."""
    return torch.cat([_mean_inside(level, boxes) for level in levels], -1)


def _mean_inside(level: Tensor, boxes: Tensor) -> Tensor:
    """RoI pooling as one matrix product, each cell weighted by its overlap with the box."""
    shares = []
    for axis, cells in enumerate((level.shape[3], level.shape[2])):
        edges = torch.arange(cells + 1, device=level.device) / cells
        low, high = boxes[..., axis, None], boxes[..., axis + 2, None]
        overlap = (torch.minimum(high, edges[1:]) - torch.maximum(low, edges[:-1])).clamp(min=1e-8)
        shares.append(overlap / overlap.sum(-1, keepdim=True))
    weights = (shares[1][..., :, None] * shares[0][..., None, :]).flatten(2)
    return weights @ level.flatten(2).transpose(1, 2)
