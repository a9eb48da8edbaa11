"""The detector, its decoding and the relation model as one network of fixed shapes."""

from pathlib import Path

import torch
from torch import Tensor, nn

from graphkb.models.detector.decode import INSTRUMENT_SLOTS, decode
from graphkb.models.detector.network import Detector
from graphkb.models.relations.network import RelationModel, instrument_features


class SceneNetwork(nn.Module):
    def __init__(self, folder: Path) -> None:
        super().__init__()
        self.detector = Detector.load(folder)
        self.relations = RelationModel.load(folder, self.detector)
        self.requires_grad_(False).eval()

    def forward(self, images: Tensor) -> tuple[Tensor, ...]:
        """RGB bytes to each slot's box, score and class, and each instrument slot's outcome and its chance."""
        if images.is_cuda:
            with torch.autocast("cuda", torch.float16):
                maps = self.detector(images)
        else:
            maps = self.detector(images)
        boxes, scores, classes = decode(self.detector, maps)
        features = instrument_features(maps, boxes[:, :INSTRUMENT_SLOTS])
        chances, outcomes = self.relations(features, classes[:, :INSTRUMENT_SLOTS]).softmax(-1).max(-1)
        return boxes, scores, classes, outcomes, chances
