"""Bi-level resampling (Li et al. 2021): repeat pictures that hold rare predicates, and ignore their common ones."""

from collections.abc import Sequence

import numpy as np

_THRESHOLD, _DROP = 0.1, 0.9


class BiLevel:
    def __init__(self, pictures: Sequence[np.ndarray], predicates: int, threshold: float = _THRESHOLD) -> None:
        """pictures: the predicates of each one's relations, from 1."""
        counts = np.bincount(np.concatenate(pictures), minlength=predicates + 1)
        self.wanted = np.sqrt(threshold * counts.sum() / counts.clip(min=1)).clip(min=1)
        self.repeats = np.array([self.wanted[held].max(initial=1) for held in pictures])

    def epoch(self, random: np.random.Generator) -> np.ndarray:
        copies = (self.repeats + random.random(len(self.repeats))).astype(int)
        return random.permutation(np.repeat(np.arange(len(copies)), copies))

    def dropped(self, random: np.random.Generator, pictures: np.ndarray, predicates: np.ndarray) -> np.ndarray:
        """Which of (pictures, decisions) the loss ignores. Background is always kept."""
        chance = _DROP * (1 - self.wanted[predicates] / self.repeats[pictures, None])
        return (predicates > 0) & (random.random(predicates.shape) < chance)
