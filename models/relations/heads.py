"""From a pair's context to its predicates: flat, or branched by predicate similarity (Tao et al. 2022)."""

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

GROUPS = 3
_GAIN, _MARGIN = 10.0, 10.0


def _silent(inputs: int, outputs: int) -> nn.Linear:
    """An untrained model then answers from the bias alone."""
    layer = nn.Linear(inputs, outputs)
    nn.init.zeros_(layer.weight)
    nn.init.zeros_(layer.bias)
    return layer


class FlatHead(nn.Module):
    """The sum of three branches. Predicate 0 is background."""

    def __init__(self, width: int, predicates: int) -> None:
        super().__init__()
        self.context, self.union = _silent(width, predicates + 1), _silent(width, predicates + 1)

    def forward(self, context: Tensor, union: Tensor, bias: Tensor) -> Tensor:
        return self.context(context) + self.union(union) + bias

    def extra_loss(self, context: Tensor, predicates: Tensor) -> Tensor:
        return context.new_zeros(())


class Transfer(nn.Module):
    """Adds to a pair's feature what the group's prototypes know, so rare predicates borrow from common ones."""

    def __init__(self, width: int, members: int) -> None:
        super().__init__()
        self.prototypes = nn.Parameter(0.1 * torch.randn(members, width))
        self.coefficients, self.selector = nn.Linear(width, members), nn.Linear(width, width)

    def forward(self, features: Tensor) -> Tensor:
        shares = self.coefficients(features).softmax(-1)
        borrowed = self.selector(features).tanh() * (shares @ self.prototypes)
        return _GAIN * shares.amax(-1, keepdim=True) * (features + borrowed)

    def loss(self, features: Tensor, members: Tensor) -> Tensor:
        """Summed over the rows. The pull is a mean over channels: as a sum it collapses features this narrow."""
        distances = (features[:, None] - self.prototypes).square().sum(-1)
        own = distances.gather(1, members[:, None])[:, 0]
        others = (distances.sum(1) - own) / max(1, len(self.prototypes) - 1)
        entropy = functional.cross_entropy(self.coefficients(features), members, reduction="sum")
        return entropy + (own / (2 * features.shape[1]) + 0.01 * (_MARGIN - others).relu()).sum()


class BranchedHead(nn.Module):
    """log P(group) + log P(predicate | group). Background is a group of its own."""

    order: Tensor

    def __init__(self, width: int, groups: list[list[int]], transfer: bool) -> None:
        super().__init__()
        self.groups = groups
        self.root = FlatHead(width, len(groups))
        self.fine = nn.ModuleList(FlatHead(width, len(group) - 1) for group in groups)
        self.transfer = nn.ModuleList(Transfer(width, len(group)) if transfer else nn.Identity() for group in groups)
        listed = [0, *(predicate for group in groups for predicate in group)]
        self.register_buffer("order", torch.tensor(listed).argsort(), persistent=False)

    def forward(self, context: Tensor, union: Tensor, bias: Tensor) -> Tensor:
        biases = [bias[..., :1], *(bias[..., group] for group in self.groups)]
        root = self.root(context, union, torch.stack([part.logsumexp(-1) for part in biases], -1)).log_softmax(-1)
        parts = [root[..., :1]]
        for g, (fine, transfer) in enumerate(zip(self.fine, self.transfer, strict=True), 1):
            parts.append(root[..., g : g + 1] + fine(transfer(context), union, biases[g]).log_softmax(-1))
        return torch.cat(parts, -1)[..., self.order]

    def extra_loss(self, context: Tensor, predicates: Tensor) -> Tensor:
        """context: (pairs, width); predicates: (pairs,)."""
        total = context.new_zeros(())
        for group, transfer in zip(self.groups, self.transfer, strict=True):
            if isinstance(transfer, Transfer):
                rows, members = (predicates[:, None] == predicates.new_tensor(group)).nonzero().T
                total = total + transfer.loss(context[rows], members)
        return total / len(predicates)


def similar_groups(profiles: np.ndarray, count: int = GROUPS) -> list[list[int]]:
    """Ward's clusters of predicates, numbered from 1. Row p is what a flat model says when the truth is p + 1."""
    from scipy.cluster.hierarchy import fcluster, linkage

    if len(profiles) < 2:
        return [[1]]
    clusters = fcluster(linkage(profiles, "ward"), count, "maxclust")
    return sorted((np.flatnonzero(clusters == cluster) + 1).tolist() for cluster in set(clusters))
