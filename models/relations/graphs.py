"""A padded batch of objects and candidate pairs: what every relation method reads."""

from typing import NamedTuple

import torch
from torch import Tensor

IGNORED = -100
BOX_FEATURES, PAIR_FEATURES = 10, 32


class Graphs(NamedTuple):
    """A decision picks at most one predicate for one of its candidate pairs.

    In a general scene graph each ordered pair is a decision. In surgery each instrument is one, and its candidates
    are all the targets. Outcome 0 is "no relation"; outcome 1 + k * predicates + p is predicate p for candidate k.
    """

    labels: Tensor  # (batch, nodes)
    boxes: Tensor  # (batch, nodes, 4), all zero for an object with no box
    informs: Tensor  # (batch, nodes): false for padding and doubtful detections, which must not affect the others
    looks: Tensor  # (batch, nodes, features)
    pairs: Tensor  # (batch, decisions, candidates, 2): the subject's and the object's node
    asked: Tensor  # (batch, decisions): false for padding
    unions: Tensor  # (batch, decisions * candidates, features) of the box round both
    close_ups: Tensor  # (batch, decisions, features) of the subject and its surroundings

    @property
    def ends(self) -> tuple[Tensor, Tensor]:
        """Each pair's subject and object, as (batch, pairs)."""
        return self.pairs[..., 0].flatten(1), self.pairs[..., 1].flatten(1)

    def take(self, rows: Tensor | slice) -> "Graphs":
        return Graphs(*(part[rows] for part in self))

    def first_subjects(self, count: int) -> "Graphs":
        """Trims padding, where the subjects are the last nodes."""
        _, decisions, candidates, _ = self.pairs.shape
        lengths = [self.labels.shape[1] - decisions + count] * 4 + [count, count, count * candidates, count]
        return Graphs(*(part[:, :length] for part, length in zip(self, lengths, strict=True)))


def at(values: Tensor, nodes: Tensor) -> Tensor:
    """(batch, nodes, features) looked up at (batch, pairs)."""
    return values.gather(1, nodes[..., None].expand(-1, -1, values.shape[-1]))


def box_features(boxes: Tensor) -> Tensor:
    sides = boxes[..., 2:] - boxes[..., :2]
    boxed = (sides[..., :1] > 0).float()
    shape = [
        2 * boxes - 1,
        boxes[..., :2] + boxes[..., 2:] - 1,
        (sides + 0.01).log() / 2 + 0.7,
        sides[..., :1] * sides[..., 1:],
    ]
    return torch.cat([*shape, boxed], -1) * boxed


def pair_features(first: Tensor, second: Tensor) -> Tensor:
    """Both boxes, and where the second lies from the first."""
    one, other = (box[..., 2:] - box[..., :2] for box in (first, second))
    shift = second - first
    shared = (torch.minimum(first[..., 2:], second[..., 2:]) - torch.maximum(first[..., :2], second[..., :2])).clamp(
        min=0
    )
    scaled = (shift / (torch.cat([one, one], -1) + torch.cat([other, other], -1) + 0.01) * 3).tanh()
    covers = [shared[..., :1] * shared[..., 1:] / (side[..., :1] * side[..., 1:] + 1e-6) for side in (one, other)]
    relative = torch.cat([2 * shift, scaled, *(2 * cover for cover in covers), (shared > 0).float()], -1)
    return torch.cat([box_features(first), box_features(second), relative * (one[..., :1] * other[..., :1] > 0)], -1)
