"""The training loop that the GNN and the baselines share, so that their data and budget are the same."""

import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence

import numpy as np
import torch
from torch import Tensor, nn

log = logging.getLogger(__name__)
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
    optimiser = torch.optim.AdamW(network.parameters(), _RATE, (0.9, 0.98), weight_decay=0.03, fused=True)
    rates = torch.optim.lr_scheduler.LambdaLR(
        optimiser, lambda step: min((step + 1) / 100, 1, 1.6 * (1 - step / steps))
    )
    recent, started = [], time.monotonic()
    network.train()
    for step, chosen in enumerate(_batches(np.array(lengths), epochs), 1):
        terms = loss(chosen)
        optimiser.zero_grad()
        terms.sum().backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)
        optimiser.step()
        rates.step()
        recent.append(terms.detach())
        if step % 500 == 0 or step == steps:
            means = " ".join(f"{term:.4f}" for term in torch.stack(recent).mean(0).view(-1))
            log.info("step %d of %d, %.0f s; loss: %s", step, steps, time.monotonic() - started, means)
            recent.clear()
            save()
    network.eval()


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
