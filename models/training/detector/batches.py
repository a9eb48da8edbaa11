"""Seeded training batches, drawn evenly enough from sets of very different sizes."""

from collections import Counter
from typing import Any

import cv2
import numpy as np
import torch
from torch.utils.data import Dataset

from graphkb.models.checkpoint import DetectorCard
from graphkb.models.training.augment import View, relight
from graphkb.models.training.labels.samples import BLANK, FRAMES, SYNTHETIC, UNLABELLED, Sample, mask_boxes, mask_names

_SHARES = {"m2cai16": 0.42, "cholec80-tips": 0.21, "cholecseg8k": 0.16, "endoscapes": 0.16, "own": 0.95, FRAMES: 0.4}
_DRAWN_SHARES = {SYNTHETIC: 0.03, BLANK: 0.025}  # of the sum of the others
_CROP = (320, 256)  # cheaper than the whole picture, and loses little but its black sides
_CROPPED_SHARE = 0.9  # of the steps; the rest see whole pictures
_LEAST_IN_VIEW = 0.3


class Batches(Dataset):
    """Item n is the batch of step n, whichever process builds it and whenever training resumed."""

    def __init__(self, samples: list[Sample], card: DetectorCard, size: int, steps: int, seed: int) -> None:
        self.samples, self.card, self.size, self.steps, self.seed = samples, card, size, steps, seed
        self.chances = _chances(samples)

    def __len__(self) -> int:
        return self.steps

    def __getitem__(self, step: int) -> dict[str, Any]:
        random = np.random.default_rng([self.seed, step])
        card, early = self.card, step < _CROPPED_SHARE * self.steps
        full = (card.width, card.height)
        canvas, strength = (_CROP, 1.0) if early else (full, 0.7)
        images, masks, labelled, rows = [], [], [], []
        for position, index in enumerate(random.choice(len(self.samples), self.size, p=self.chances)):
            sample = self.samples[index]
            view = View(random, full, canvas, strength)
            images.append(relight(random, view.picture(sample.image), strength))
            moved = [(name, *view.box(box)) for name, box in sample.boxes]
            boxes = [(name, box) for name, box, in_view in moved if in_view >= _LEAST_IN_VIEW]
            if sample.mask is None:
                masks.append(np.full(canvas[::-1], UNLABELLED, np.uint8))
            else:
                masks.append(view.picture(sample.mask, cv2.INTER_NEAREST))
                boxes += mask_boxes(masks[-1], card, [name for name in card.structures if name in sample.labelled])
            labelled.append([name in sample.labelled for name in card.instruments + mask_names(card)])
            rows += [[position, card.classes.index(name), *box] for name, box in boxes]
        targets = torch.tensor(rows, dtype=torch.float32).view(-1, 6)
        low, high = targets[:, 2:4], targets[:, 4:]
        return {
            "images": torch.from_numpy(np.stack(images)),
            "masks": torch.from_numpy(np.stack(masks)[:, 2::4, 2::4].copy()),
            "labelled": torch.tensor(labelled),
            "batch_idx": targets[:, 0],
            "cls": targets[:, 1],
            "bboxes": torch.cat([(low + high) / 2, high - low], 1),
        }


def _chances(samples: list[Sample]) -> np.ndarray:
    """Each source gets its share; within one, long operations and common instruments count for less."""

    def group(sample: Sample) -> tuple[str, str, frozenset[str]]:
        return sample.source, sample.operation, frozenset(name for name, _ in sample.boxes) - {"grasper"}

    sizes = Counter(map(group, samples))
    weights = np.array([sizes[group(sample)] ** -0.4 for sample in samples])
    sources = np.array([sample.source for sample in samples])
    real = sum(_SHARES.get(source, 0) for source in set(sources))
    for source in set(sources):
        share = _SHARES.get(source) or real * _DRAWN_SHARES[source]
        weights[sources == source] *= share / weights[sources == source].sum()
    return weights / weights.sum()
