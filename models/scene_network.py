"""The detector, its decoding and the relation model as one network of fixed shapes."""

import torch
from torch import Tensor, nn

from graphkb.models.detector.decode import decode
from graphkb.models.detector.network import Detector
from graphkb.models.relations import files
from graphkb.models.relations.features import frame_graphs, instruments_of


class SceneNetwork(nn.Module):
    def __init__(self, relations: files.RelationFile) -> None:
        """The detector is the one beside the relation file."""
        super().__init__()
        self.detector = Detector.load(relations.path.parent)
        self.relations, self.effect = files.load(relations, self.detector), relations.method.effect
        self.requires_grad_(False).eval()

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """RGB bytes to each slot's box, score and class, and each instrument slot's chance of every outcome."""
        if images.is_cuda:
            with torch.autocast("cuda", torch.float16):
                maps = self.detector(images)
        else:
            maps = self.detector(images)
        found = decode(self.detector, maps)
        graphs = frame_graphs(self.detector.card, self.relations.card, maps, found, instruments_of(found))
        return *found, self.relations(graphs, self.effect)
