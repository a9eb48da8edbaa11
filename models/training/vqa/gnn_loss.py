"""What the reader and the GNN are trained towards."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from graphkb.models.training.vqa.lessons import Lesson
from graphkb.models.training.vqa.tracing import Trace, readout_of
from graphkb.models.vqa.network import MEASURES, QuestionGNN
from graphkb.models.vqa.tensors import (
    PLACING_FLAGS,
    UNIT_KINDS,
    Question,
    Subgraph,
    Subgraphs,
    encoder_words,
    placing_flags,
)
from graphkb.models.vqa.text_encoder import TextEncoder
from graphkb.qa.answering.needs import need_of
from graphkb.qa.learned.engine import READOUTS
from graphkb.qa.learned.units import ROLES
from graphkb.records import ALL_FACTS
from graphkb.scene import SceneGraph

_UNKNOWN = -100  # a target that the loss ignores
_PLAIN, _UNSEEN = 1 + UNIT_KINDS.index(""), 1 + UNIT_KINDS.index("unseen")
_OPEN_ROLES = torch.tensor([ROLES.index(role) for role in ("group", "field", "foreign")])


class _Targets(NamedTuple):
    classes: Tensor  # route, readout and measure
    flags: Tensor
    roles: Tensor
    sighted: Tensor
    placings: Tensor


class GnnLoss:
    def __init__(self, network: QuestionGNN, encoder: TextEncoder, lessons: Sequence[Lesson]) -> None:
        self.network, known = network, set(network.card.words)
        sentences = list(dict.fromkeys(encoder_words(lesson.spoken.units) for lesson in lessons))
        features = dict(zip(sentences, encoder(sentences), strict=True))
        self.questions = [
            Question.of(units := lesson.spoken.units, features[encoder_words(units)], lesson.at_a_frame, known)
            for lesson in lessons
        ]
        self.targets = [self._targets(lesson) for lesson in lessons]
        self.frames = [
            [(Subgraph.of(graph), *_pointed(graph, trace)) for graph, trace in lesson.frames] for lesson in lessons
        ]

    def __call__(self, chosen: list[int]) -> Tensor:
        """The route, readout, measure, flag, role, sighting, placing, object and action terms."""
        question = Question.batch([self.questions[i] for i in chosen])
        parts = zip(*(self.targets[i] for i in chosen), strict=True)
        wanted = _Targets(*(pad_sequence(list(part), batch_first=True, padding_value=_UNKNOWN) for part in parts))
        # Some known words pose as new ones, most often where users bring their own.
        chance = torch.where(torch.isin(wanted.roles, _OPEN_ROLES), 0.6, 0.05)
        poses = (question.kinds == _PLAIN) & (torch.rand(chance.shape) < chance) & (wanted.roles != _UNKNOWN)
        words = self.network.reader(question._replace(kinds=question.kinds.masked_fill(poses, _UNSEEN)))
        terms = [_entropy(logits, wanted.classes[:, i]) for i, logits in enumerate(words[:3])]
        terms += [_binary(words.flags, wanted.flags), 3 * _entropy(words.roles.flatten(0, 1), wanted.roles.flatten())]
        terms += [_binary(words.sighted, wanted.sighted), 3 * _binary(words.placings, wanted.placings)]
        rows = [(position, *frame) for position, i in enumerate(chosen) for frame in self.frames[i]]
        if not rows:
            return torch.stack([*terms, torch.zeros(()), torch.zeros(())])
        positions, graphs, nodes, actions = zip(*rows, strict=True)
        pointers = self.network(words.take(torch.tensor(positions)), Subgraphs.of(graphs))
        truths = (torch.from_numpy(np.concatenate(part)) for part in (nodes, actions))
        return torch.stack(
            [*terms, 12 * _binary(pointers.nodes, next(truths)), _binary(pointers.actions, next(truths))]
        )

    def _targets(self, lesson: Lesson) -> _Targets:
        (units, roles, measure), slots = lesson.spoken, lesson.slots or {}
        classes = [
            self.network.card.routes.index(lesson.route),
            _UNKNOWN,
            MEASURES.index(measure) if measure else _UNKNOWN,
        ]
        flags, sighted = [_UNKNOWN] * (1 + len(ALL_FACTS)), [_UNKNOWN] * len(units)
        if template := lesson.template:
            need = need_of(template.program, slots)
            classes[1] = READOUTS.index(readout_of(template))
            flags = [template.program[0] == "names", *(fact in need.facts for fact in ALL_FACTS)]
            sighted = [unit.value in need.names if unit.kind in ("I", "A") else _UNKNOWN for unit in units]
        numbered = [ROLES.index(role) for role in roles]
        if lesson.route in ("judgement", "unsupported", "foreign"):  # only a foreign word's role matters there
            numbered = [
                _UNKNOWN if unit.kind and not role else role for unit, role in zip(units, numbered, strict=True)
            ]
        placings: list[int] = []
        for link in map(slots.get, ("relation", "other_relation")):
            placings += (
                placing_flags(link.name)
                if link and not link.is_action
                else [0 if lesson.template else _UNKNOWN] * PLACING_FLAGS
            )
        rows = (classes, flags, [_UNKNOWN, *numbered], [_UNKNOWN, *sighted], placings)
        return _Targets(*(torch.tensor(row, dtype=torch.long) for row in rows))


def _pointed(graph: SceneGraph, trace: Trace) -> tuple[np.ndarray, np.ndarray]:
    sets = (trace.objects, *trace.anchors)
    nodes = [[_UNKNOWN if bits is None else bits >> i & 1 for bits in sets] for i in range(len(graph.objects))]
    actions = [_UNKNOWN if trace.actions is None else edge in trace.actions for edge in graph.actions]
    return np.array(nodes, np.int8).reshape(-1, 3), np.array(actions, np.int8)


def _entropy(logits: Tensor, truths: Tensor) -> Tensor:
    return functional.cross_entropy(logits, truths, reduction="sum") / (truths != _UNKNOWN).sum().clamp(min=1)


def _binary(logits: Tensor, truths: Tensor) -> Tensor:
    known = truths != _UNKNOWN
    return functional.binary_cross_entropy_with_logits(
        logits[known], truths[known].float(), reduction="sum"
    ) / known.sum().clamp(min=1)
