"""Pretrained backbones. Each turns a normalised picture into maps at strides 8, 16 and 32."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

import timm
import torch
from torch import Tensor, nn
from torch.nn import functional

from graphkb.errors import InputError


class ConvBackbone(nn.Module):
    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        body: Any = timm.create_model(name, pretrained, features_only=True, out_indices=(2, 3, 4))
        self.body = body
        self.channels: list[int] = body.feature_info.channels()
        # The first layers see the most pixels and learn the least: freezing them saves much of a step.
        self._frozen = (body.conv_stem, body.bn1, body.blocks[0])
        for layer in self._frozen:
            layer.requires_grad_(False)

    def train(self, mode: bool = True) -> "ConvBackbone":
        super().train(mode)
        for layer in self._frozen:
            layer.eval()
        return self

    def forward(self, images: Tensor) -> list[Tensor]:
        return self.body(images)


class DinoBackbone(nn.Module):
    """Reads the picture at 14/16 of its size, so that one patch is one cell at stride 16."""

    def __init__(self, name: str, pretrained: bool) -> None:
        super().__init__()
        body: Any = timm.create_model(name, pretrained, dynamic_img_size=True)
        self.body = body
        self.channels: list[int] = [2 * body.embed_dim] * 3
        for part in (body.patch_embed, body.blocks[:4], body.pos_embed, body.cls_token):
            part.requires_grad_(False)

    def train(self, mode: bool = True) -> "DinoBackbone":
        for block in self.body.blocks:  # on a CPU, a step is a quarter quicker with plain attention
            block.attn.fused_attn = not mode or self.body.pos_embed.is_cuda
        return super().train(mode)

    def forward(self, images: Tensor) -> list[Tensor]:
        size = [side * 14 // 16 for side in images.shape[2:]]
        *earlier, last = self.body.forward_intermediates(
            functional.interpolate(images, size, mode="bilinear"),
            indices=(3, 7, 9, 11),
            norm=True,
            intermediates_only=True,
        )
        fine, middle, coarse = (torch.cat([tokens, last], 1) for tokens in earlier)
        return [functional.interpolate(fine, scale_factor=2.0), middle, functional.avg_pool2d(coarse, 2)]


@dataclass(frozen=True)
class Backbone:
    build: Callable[[bool], ConvBackbone | DinoBackbone]
    pyramid_channels: int
    learning_rate: float  # for batches of 24
    rehearsals: int = 0  # early steps of the heads alone, on stored features, for each step of a costly backbone


BACKBONES = {
    "mobilenetv4": Backbone(partial(ConvBackbone, "mobilenetv4_conv_small.e2400_r224_in1k"), 64, 4e-4),
    "mobilenetv3": Backbone(partial(ConvBackbone, "mobilenetv3_large_100.ra_in1k"), 64, 1e-3),
    "dinov2": Backbone(partial(DinoBackbone, "vit_small_patch14_dinov2.lvd142m"), 128, 8e-5, rehearsals=3),
}


def backbone_named(name: str) -> Backbone:
    if name not in BACKBONES:
        raise InputError(f"There is no backbone '{name}'. Choose from {', '.join(BACKBONES)}.")
    return BACKBONES[name]
