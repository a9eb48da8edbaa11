"""SSG-VQA-Net (Yuan et al. 2024) at a width that trains on a CPU, and its ablations. It reads no edges."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence

from graphkb.models.vqa.network import VqaCard
from graphkb.qa.learned.units import Unit
from graphkb.scene import SceneGraph

NETWORKS = ("ssg-vqa-net", "ssg-vqa-net-no-sim", "question-only")
ROI_FEATURES = 512
_WIDTH, _LAYERS, _HEADS = 64, 3, 4
_SIM_LAYERS, _SIM_HEADS = 2, 3
_MOST_TOKENS, _MOST_OBJECTS = 77, 20
_NO_PICTURE = torch.zeros(1, ROI_FEATURES)


class Inputs(NamedTuple):
    """Batched, each has a leading dimension. Zero pads."""

    tokens: Tensor  # (tokens,): 1 for an unknown word
    classes: Tensor  # (objects,): 1 for an unknown class
    boxes: Tensor
    regions: Tensor  # (objects, ROI_FEATURES), zero where there is no picture

    @classmethod
    def batch(cls, items: Sequence["Inputs"]) -> "Inputs":
        return cls(*(pad_sequence(list(part), batch_first=True) for part in zip(*items, strict=True)))


def token_of(unit: Unit) -> str:
    """It gets the same help with names and spelling as the GNN."""
    return unit.text if unit.kind in ("", "V") else unit.value


class SceneInteraction(nn.Module):
    """SIM: the objects' classes and boxes attend to the question, and then to one another."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.words = nn.Linear(_WIDTH, width)
        self.attention = nn.ModuleList(
            nn.MultiheadAttention(width, _SIM_HEADS, 0.1, batch_first=True) for _ in range(2 * _SIM_LAYERS)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in self.attention)

    def forward(self, scene: Tensor, no_object: Tensor, words: Tensor, no_word: Tensor) -> Tensor:
        words = self.words(words)
        for position, (attention, norm) in enumerate(zip(self.attention, self.norms, strict=True)):
            keys, padding = (scene, no_object) if position % 2 else (words, no_word)
            scene = norm(scene + attention(scene, keys, keys, padding, need_weights=False)[0])
        return scene


class SsgVqaNet(nn.Module):
    def __init__(self, card: VqaCard) -> None:
        super().__init__()
        self.card = card
        self._tokens, self._classes = (
            {name: i for i, name in enumerate(names, 2)} for names in (card.words, card.classes)
        )
        self.one_hot = -(-(len(card.classes) + 6) // _SIM_HEADS) * _SIM_HEADS - 4
        self.words, self.positions = nn.Embedding(len(card.words) + 2, _WIDTH), nn.Embedding(_MOST_TOKENS, _WIDTH)
        self.sim = SceneInteraction(self.one_hot + 4) if card.network == NETWORKS[0] else None
        # One projection of [region; scene] in two parts. The second's bias is the modality embedding.
        self.regions, self.scene = nn.Linear(ROI_FEATURES, _WIDTH, bias=False), nn.Linear(self.one_hot + 4, _WIDTH)
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(_WIDTH, _HEADS, 2 * _WIDTH, 0.0, batch_first=True, norm_first=True)
            for _ in range(_LAYERS)
        )
        self.classify = nn.Sequential(nn.LayerNorm(_WIDTH), nn.Linear(_WIDTH, len(card.answers)))
        for table in (self.words, self.positions):
            nn.init.normal_(table.weight, std=0.3)

    def inputs(self, units: Sequence[Unit], graph: SceneGraph, regions: np.ndarray | None) -> Inputs:
        """An empty frame gets one blank object, so that attention has something to read."""
        objects = graph.objects[:_MOST_OBJECTS]
        return Inputs(
            torch.tensor([self._tokens.get(token_of(unit), 1) for unit in units[:_MOST_TOKENS]]),
            torch.tensor([self._classes.get(item.name, 1) for item in objects] or [1]),
            torch.tensor([item.box or (0, 0, 0, 0) for item in objects] or [(0, 0, 0, 0)], dtype=torch.float32),
            _NO_PICTURE if regions is None or not objects else torch.from_numpy(regions[:_MOST_OBJECTS]),
        )

    def forward(self, inputs: Inputs) -> Tensor:
        states = self.words(inputs.tokens) + self.positions.weight[: inputs.tokens.shape[1]]
        padding = inputs.tokens == 0
        if self.card.network != "question-only":
            scene = torch.cat([nn.functional.one_hot(inputs.classes, self.one_hot), 4 * inputs.boxes - 2], -1)
            if self.sim:
                scene = self.sim(scene, inputs.classes == 0, states, padding)
            seen = nn.functional.pad(self.regions(inputs.regions), (0, 0, 0, scene.shape[1] - inputs.regions.shape[1]))
            states = torch.cat([states, self.scene(scene) + seen], 1)
            padding = torch.cat([padding, inputs.classes == 0], 1)
        for layer in self.layers:
            states = layer(states, src_key_padding_mask=padding)
        return self.classify((states * ~padding[..., None]).sum(1) / (~padding).sum(1, keepdim=True))


class RegionEncoder:
    """RoIAlign on a frozen ResNet-18."""

    def __init__(self) -> None:
        import timm

        self._network = timm.create_model("resnet18.a1_in1k", pretrained=True).eval()

    @torch.no_grad()
    def __call__(self, image: np.ndarray, graph: SceneGraph) -> np.ndarray:
        from torchvision.ops import roi_align

        config = self._network.pretrained_cfg
        pixels = (torch.tensor(image) / 255 - torch.tensor(config["mean"])) / torch.tensor(config["std"])  # type: ignore[index]
        resized = nn.functional.interpolate(pixels.permute(2, 0, 1)[None], (240, 430), mode="area")
        level = self._network.forward_features(resized)  # type: ignore[operator]
        boxes = torch.tensor([item.box or (0, 0, 0, 0) for item in graph.objects], dtype=torch.float32).view(-1, 4)
        cells = boxes * torch.tensor([level.shape[3], level.shape[2]] * 2)
        return (roi_align(level, [cells], 1, aligned=True).flatten(1) * (boxes[:, 2:3] > 0)).numpy()
