"""The one training loop. A recipe brings the network, its batches and its loss."""

import logging
import math
import time
from collections.abc import Callable, Iterable, Sequence
from copy import deepcopy
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import torch
from torch import Tensor, nn
from torch.optim.swa_utils import AveragedModel, get_ema_multi_avg_fn

from graphkb.errors import InputError
from graphkb.models.devices import fit_torch_threads

log = logging.getLogger(__name__)
Batch = TypeVar("Batch")


@dataclass(frozen=True)
class Course:
    steps: int
    rate: Callable[[int], float]  # at each step, as a share of the full learning rate
    clip: float  # the gradient's greatest norm
    pause_every: int = 0  # steps between validating, saving and reporting. With 0, that happens once, silently.
    terms: Sequence[str] = ()  # the names of the loss's terms
    average_decay: float | None = None  # of a running average of the weights, which is then the result


class Loop:
    def __init__(self, network: nn.Module, groups: list[dict[str, Any]], course: Course) -> None:
        """groups: AdamW's, each with its params, lr and weight_decay."""
        fit_torch_threads()
        self.network, self.course = network, course
        self.history: list[list[float]] = []  # at each pause: the step, and the mean of each term since the last
        self._optimiser = torch.optim.AdamW(groups, fused=True)
        self._schedule = torch.optim.lr_scheduler.LambdaLR(self._optimiser, course.rate)
        self._average = None
        if course.average_decay is not None:
            averaging = get_ema_multi_avg_fn(course.average_decay)
            self._average = AveragedModel(network, multi_avg_fn=averaging, use_buffers=True)
        self._best: tuple[float, dict[str, Tensor]] | None = None

    @property
    def steps_done(self) -> int:
        return self._schedule.last_epoch

    @property
    def is_finished(self) -> bool:
        return self.steps_done >= self.course.steps

    @property
    def result(self) -> nn.Module:
        return self._average.module if self._average else self.network

    def run(
        self,
        batches: Iterable[Batch],
        losses: Callable[[Batch], Iterable[Tensor]],
        save: Callable[[], None] | None = None,
        validate: Callable[[nn.Module], float] | None = None,
        seconds: float = math.inf,
    ) -> None:
        """Take a step for each batch, or stop early once the seconds are spent.

        losses: a batch's terms, and then any others to learn from within the same step.
        validate: a score for the result so far. A finished course ends with the weights that scored highest.
        """
        started, recent = time.monotonic(), []
        self.network.train()
        for batch in batches:
            recent.append(self._step(losses(batch)))
            elapsed, every = time.monotonic() - started, self.course.pause_every
            if self.is_finished or elapsed >= seconds or (every and self.steps_done % every == 0):
                self.history.append([self.steps_done, *torch.stack(recent).mean(0).view(-1).tolist()])
                recent.clear()
                score = self._keep_best(validate) if validate else None
                if save:
                    save()
                if every:
                    self._report(elapsed, score)
                if self.is_finished or elapsed >= seconds:
                    break
        self.network.eval()

    def save_state(self, path: Path, recipe: dict[str, Any]) -> None:
        state = {name: part.state_dict() for name, part in self._parts().items()}
        unfinished = path.with_suffix(".part")
        torch.save(state | {"recipe": recipe, "history": self.history, "best": self._best}, unfinished)
        unfinished.replace(path)

    def resume(self, path: Path, recipe: dict[str, Any]) -> None:
        state = torch.load(path, map_location="cpu", weights_only=True)
        if state["recipe"] != recipe:
            raise InputError(f"{path.parent} holds a training with other settings. Choose another output folder.")
        state.setdefault("network", state.get("detector"))  # its name in version 0.1
        for name, part in self._parts().items():
            part.load_state_dict(state[name])
        self.history, self._best = state["history"], state.get("best")
        log.info("Resuming at step %d.", self.steps_done)

    def _parts(self) -> dict[str, Any]:
        parts = {"network": self.network, "optimiser": self._optimiser, "schedule": self._schedule}
        return parts | ({"average": self._average} if self._average else {})

    def _step(self, losses: Iterable[Tensor]) -> Tensor:
        learnt = []
        for terms in losses:
            self._optimiser.zero_grad()
            terms.sum().backward()
            nn.utils.clip_grad_norm_(self.network.parameters(), self.course.clip)
            self._optimiser.step()
            learnt.append(terms.detach())
        self._schedule.step()
        if self._average:
            self._average.update_parameters(self.network)
        return learnt[0]

    @torch.no_grad()
    def _keep_best(self, validate: Callable[[nn.Module], float]) -> float:
        score = validate(self.result.eval())
        self.network.train()
        if self._best is None or score > self._best[0]:
            self._best = (score, deepcopy(self.result.state_dict()))
        if self.is_finished:
            self.result.load_state_dict(self._best[1])
        return score

    def _report(self, elapsed: float, score: float | None) -> None:
        means = self.history[-1][1:]
        names = self.course.terms or [""] * len(means)
        terms = ", ".join(f"{name} {mean:.4f}".strip() for name, mean in zip(names, means, strict=True))
        scored = "" if score is None else f"; validation: {score:.4f}"
        log.info("step %d of %d, %.0f s; loss: %s%s", self.steps_done, self.course.steps, elapsed, terms, scored)
