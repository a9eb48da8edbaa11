"""Gives each instrument a verb and a target, or none, from the detector's own feature maps."""

from pathlib import Path

import torch
from torch import Tensor, nn

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.checkpoint import RelationCard
from graphkb.models.detector.network import Detector, Maps

_WIDER = 2.5


def instrument_features(maps: Maps, boxes: Tensor) -> Tensor:
    """(batch, n, 4) to (batch, n, features): the tip, its surroundings, the frame, and the anatomy at each."""
    centres, halves = (boxes[..., :2] + boxes[..., 2:]) / 2, (boxes[..., 2:] - boxes[..., :2]) / 2
    wider = torch.cat([centres - _WIDER * halves, centres + _WIDER * halves], -1)
    whole = torch.cat([centres * 0, centres * 0 + 1], -1)
    levels = (maps.masks.float().sigmoid(), maps.backbone[1].float(), maps.backbone[2].float())
    regions = torch.cat([boxes, wider, whole], 1)
    pooled = torch.cat([_mean_inside(level, regions) for level in levels], -1)
    return torch.cat([*pooled.chunk(3, 1), centres, halves], -1)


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


class RelationModel(nn.Module):
    """Outcome 0 is idle, and outcome n + 1 is the card's triplet n.

    A triplet's logit is its verb's plus its target's plus a prior, so rare triplets borrow from common ones.
    """

    centre: Tensor
    scale: Tensor
    prior: Tensor  # log P(outcome | instrument); very low for another instrument's triplets
    parts: Tensor

    def __init__(self, card: RelationCard, instruments: int, features: int) -> None:
        super().__init__()
        self.card = card
        described = [["idle"]] + [[f"verb {verb}", f"target {target}"] for _, verb, target in card.triplets]
        names = sorted({part for parts in described for part in parts})
        self.register_buffer(
            "parts", torch.tensor([[float(name in parts) for parts in described] for name in names]), persistent=False
        )
        self.register_buffer("centre", torch.zeros(features))
        self.register_buffer("scale", torch.ones(features))
        self.register_buffer("prior", torch.zeros(instruments, len(described)))
        self.dropout = nn.Dropout(0.5)
        self.linear = nn.Linear(features, len(names))
        nn.init.zeros_(self.linear.weight)

    @classmethod
    def load(cls, folder: Path, detector: Detector) -> "RelationModel":
        path = folder / checkpoint.RELATIONS_FILE
        card = checkpoint.read_card(path, RelationCard)
        if card.detector != checkpoint.digest(folder / checkpoint.DETECTOR_FILE):
            raise InputError(f"{path} was trained on another detector. Run `graphkb train relations` again.")
        channels = len(detector.card.anatomy) + 1 + sum(detector.backbone.channels[1:])
        model = cls(card, len(detector.card.instruments), 3 * channels + 4)
        checkpoint.load_weights(model, path)
        return model

    def forward(self, features: Tensor, instruments: Tensor) -> Tensor:
        """Logits of the outcomes, for features (..., features) and instrument classes (...)."""
        standard = self.dropout(((features - self.centre) / self.scale).clamp(-4, 4))
        return self.linear(standard) @ self.parts + self.prior[instruments]
