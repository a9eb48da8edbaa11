"""A linear test on the backbone's features, which keeps the detector silent on pictures that are not surgery."""

import numpy as np
import torch
from sklearn.linear_model import LogisticRegression

from graphkb.models.detector.network import Detector, overview
from graphkb.models.training.augment import View, relight
from graphkb.models.training.detector.detecting import detect
from graphkb.models.training.labels.samples import BLANK, FRAMES, HELD_SIZE, SYNTHETIC, Sample

_PICTURES = 500  # of each kind. From fewer real ones, a gate might shut out operations that look different.
_BENEFIT_OF_DOUBT = 0.5  # a logit


def fit_gate(detector: Detector, samples: list[Sample]) -> list[float]:
    """Weights and then a bias, from real samples and the drawn ones of nothing. Empty if there are too few."""
    # Frame labels do not say whether a picture with no instrument is of the body or of the room.
    samples = [sample for sample in samples if sample.source != FRAMES or sample.boxes]
    if sum(sample.operation != SYNTHETIC for sample in samples) < _PICTURES:
        return []
    random, features, is_surgery = np.random.default_rng(0), [], []
    for wanted in (False, True):
        pool = [sample for sample in samples if (sample.source != BLANK) == wanted]
        images = [pool[i].image for i in random.permutation(len(pool))[:_PICTURES]]
        varied = [relight(random, View(random, HELD_SIZE, HELD_SIZE, 1.0).picture(image), 1.0) for image in images]
        features += [overview(maps).cpu() for maps, _ in detect(detector, varied)]
        is_surgery += [wanted] * len(images)
    rows = torch.cat(features).numpy()
    mean, spread = rows.mean(0), rows.std(0) + 0.1 * rows.std(0).mean()
    fitted = LogisticRegression(C=0.01).fit((rows - mean) / spread, is_surgery)
    weights = fitted.coef_[0] / spread
    return [*weights.tolist(), float(fitted.intercept_[0] - weights @ mean + _BENEFIT_OF_DOUBT)]
