"""General scene graphs, such as Visual Genome's: any object may relate to any other. Labels and boxes only."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from graphkb.errors import InputError
from graphkb.models.checkpoint import RelationCard
from graphkb.models.relations.graphs import IGNORED, Graphs
from graphkb.models.relations.methods import Method
from graphkb.models.relations.network import RelationModel
from graphkb.models.training.relations.fitting import Batch, Schedule
from graphkb.scene import SceneGraph

_MOST_CLASSES, _MOST_PREDICATES, _MOST_OBJECTS = 300, 100, 64
_PAIRS, _RELATED_PAIRS = 48, 12  # of a picture, in one step
_EPOCHS, _BATCH = 10, 32
_PAIRS_AT_ONCE = 4096


class Picture(NamedTuple):
    labels: np.ndarray
    boxes: np.ndarray
    relations: np.ndarray  # rows of subject, predicate from 1, object

    @property
    def pairs(self) -> np.ndarray:
        return np.argwhere(~np.eye(len(self.labels), dtype=bool))


class GeneralLessons:
    def __init__(self, scenes: Sequence[SceneGraph]) -> None:
        names = Counter(item.name for scene in scenes for item in scene.objects)
        predicates = Counter(relation.predicate for scene in scenes for relation in scene.relations)
        self.card = RelationCard(
            classes=[name for name, _ in names.most_common(_MOST_CLASSES)],
            predicates=[name for name, _ in predicates.most_common(_MOST_PREDICATES)],
            width=64,
            dropout=0.1,
            context_alone=1.0,
            licence="That of the labels that it was trained on.",
        )
        self.pictures = self.encode(scenes)
        if not self.pictures:
            raise InputError("There are no labelled relations to train on.")
        self.predicates = [picture.relations[:, 1] for picture in self.pictures]
        self.schedule = Schedule(max(100, _EPOCHS * len(self.pictures) // _BATCH), _BATCH, 4e-3, 0.1)
        self.counts = _count(self.pictures, self.card)

    def encode(self, scenes: Sequence[SceneGraph]) -> list[Picture]:
        """Those with a relation between known classes."""
        classes = {name: i for i, name in enumerate(self.card.classes)}
        predicates = {name: i for i, name in enumerate(self.card.predicates, 1)}
        pictures = []
        for scene in scenes:
            kept = [i for i, item in enumerate(scene.objects) if item.name in classes][:_MOST_OBJECTS]
            place = {old: new for new, old in enumerate(kept)}
            rows = [
                (place[a], predicates[predicate], place[b])
                for a, predicate, b, _ in scene.relations
                if a != b and a in place and b in place and predicate in predicates
            ]
            if rows:
                items = [scene.objects[i] for i in kept]
                boxes = np.array([item.box or (0, 0, 0, 0) for item in items], np.float32)
                pictures.append(Picture(np.array([classes[item.name] for item in items]), boxes, np.array(rows)))
        return pictures

    def new_model(self, method: Method, groups: list[list[int]]) -> RelationModel:
        model = RelationModel(self.card.model_copy(update={"method": str(method), "groups": groups}, deep=True))
        model.bias = frequency_bias(self.counts)
        return model

    def batch(self, pictures: np.ndarray, random: np.random.Generator) -> Batch:
        chosen = [self.pictures[i] for i in pictures]
        drawn = [_draw_pairs(picture, random) for picture in chosen]
        graphs = _graphs(chosen, [pairs for pairs, _ in drawn])
        outcomes = _padded([predicates for _, predicates in drawn], IGNORED)
        # Without its own relation in the counts, or the bias would give away every rare answer.
        counts = self.counts[tuple(graphs.labels.gather(1, end) for end in graphs.ends)]
        counts.scatter_add_(2, outcomes.clamp(min=0)[..., None], -(outcomes > 0)[..., None].float())
        return Batch(graphs, outcomes, frequency_bias(counts))


def frequency_bias(counts: Tensor) -> Tensor:
    return (counts / counts.sum(-1, keepdim=True) + 0.001).log()


@torch.no_grad()
def predict(model: RelationModel, pictures: Sequence[Picture], effect: str | None) -> Iterator[np.ndarray]:
    """For every ordered pair of each picture, (pairs, 1 + predicates). Pictures sorted by size waste least."""
    first = 0
    while first < len(pictures):
        chosen = pictures[first : first + max(1, _PAIRS_AT_ONCE // len(pictures[first].labels) ** 2)][:64]
        pairs = [picture.pairs for picture in chosen]
        for chances, listed in zip(model(_graphs(chosen, pairs), effect).numpy(), pairs, strict=True):
            yield chances[: len(listed)]
        first += len(chosen)


def _count(pictures: list[Picture], card: RelationCard) -> Tensor:
    """Background counts are 1 and the overlapping pairs."""
    counts = np.zeros((len(card.classes), len(card.classes), len(card.predicates) + 1), np.float32)
    counts[..., 0] = 1
    for picture in pictures:
        labels, boxes, relations = picture
        np.add.at(counts, (labels[relations[:, 0]], labels[relations[:, 2]], relations[:, 1]), 1)
        a, b = picture.pairs.T
        overlap = (np.minimum(boxes[a, 2:], boxes[b, 2:]) > np.maximum(boxes[a, :2], boxes[b, :2])).all(1)
        np.add.at(counts, (labels[a[overlap]], labels[b[overlap]], 0), 1)
    return torch.from_numpy(counts)


def _draw_pairs(picture: Picture, random: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    truth = -np.eye(len(picture.labels), dtype=int)
    relations = random.permutation(picture.relations)  # a pair with several predicates shows one at a time
    truth[relations[:, 0], relations[:, 2]] = relations[:, 1]
    related = random.permutation(np.argwhere(truth > 0))[:_RELATED_PAIRS]
    unrelated = np.argwhere(truth == 0)
    pairs = np.concatenate([related, unrelated[random.permutation(len(unrelated))[: _PAIRS - len(related)]]])
    return pairs, truth[pairs[:, 0], pairs[:, 1]]


def _padded(arrays: Sequence[np.ndarray], value: float = 0) -> Tensor:
    return pad_sequence([torch.from_numpy(array) for array in arrays], batch_first=True, padding_value=value)


def _graphs(pictures: Sequence[Picture], pairs: list[np.ndarray]) -> Graphs:
    labels, ends = _padded([picture.labels for picture in pictures], -1), _padded(pairs)
    asked, no_pixels = ends[..., 0] != ends[..., 1], torch.zeros(*ends.shape[:2], 1)
    boxes = _padded([picture.boxes for picture in pictures])
    return Graphs(
        labels.clamp(min=0),
        boxes,
        labels >= 0,
        torch.zeros(*labels.shape, 1),
        ends[:, :, None],
        asked,
        no_pixels,
        no_pixels,
    )
