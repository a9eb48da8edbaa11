"""The detector, its decoding and the relation model as one network of fixed shapes."""

from pathlib import Path

import torch
from torch import Tensor, nn

from graphkb.models.detector.decode import decode
from graphkb.models.detector.network import Detector
from graphkb.models.relations import files
from graphkb.models.relations.features import frame_graphs, instruments_of


class SceneNetwork(nn.Module):
    def __init__(self, folder: Path, relations: files.RelationFile | None) -> None:
        super().__init__()
        self.detector = Detector.load(folder)
        self.relations = files.load(relations, self.detector) if relations else None
        self.effect = relations.method.effect if relations else None
        self.requires_grad_(False).eval()

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """RGB bytes to each slot's box, score and class, and each instrument slot's chance of every outcome."""
        if images.is_cuda:
            with torch.autocast("cuda", torch.float16):
                maps = self.detector(images)
        else:
            maps = self.detector(images)
        found = decode(self.detector, maps)
        if not self.relations:
            return tuple(found)
        graphs = frame_graphs(self.detector.card, self.relations.card, maps, found, instruments_of(found))
        return *found, self.relations(graphs, self.effect)
