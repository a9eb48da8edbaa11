"""The batches and schedule that the GNN and the baselines share, so that their data and budget are the same."""

import math
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from torch import Tensor, nn

from graphkb.models.training.loop import Course, Loop

BATCH = 48  # wordings, each with its graphs
_SORTED_BATCHES = 40
_RATE = 2e-3


def fit(
    network: nn.Module,
    loss: Callable[[list[int]], Tensor],
    lengths: Sequence[int],
    epochs: int,
    save: Callable[[], None],
) -> None:
    """loss gives the terms for some of the wordings, whose lengths are given."""
    steps = epochs * math.ceil(len(lengths) / BATCH)
    course = Course(steps, lambda step: min((step + 1) / 100, 1, 1.6 * (1 - step / steps)), clip=2.0, pause_every=500)
    group = {"params": network.parameters(), "lr": _RATE, "betas": (0.9, 0.98), "weight_decay": 0.03}
    Loop(network, [group], course).run(_batches(np.array(lengths), epochs), lambda chosen: [loss(chosen)], save)


def _batches(lengths: np.ndarray, epochs: int) -> Iterator[list[int]]:
    """Wordings of like length go together, so that little is padding."""
    random = np.random.default_rng(0)
    for _ in range(epochs):
        order, size = random.permutation(len(lengths)), BATCH * _SORTED_BATCHES
        pools = (
            pool[(lengths[pool] + 4 * random.random(len(pool))).argsort()]
            for pool in np.split(order, range(size, len(order), size))
        )
        batches = [batch for pool in pools for batch in np.split(pool, range(BATCH, len(pool), BATCH))]
        yield from (batches[i].tolist() for i in random.permutation(len(batches)))
