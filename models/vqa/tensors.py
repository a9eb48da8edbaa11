"""Questions and subgraphs as the networks read them."""

from collections.abc import Container, Sequence
from typing import NamedTuple
from zlib import crc32

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from graphkb.models.geometric import Batch, Data
from graphkb.procedures import Procedure
from graphkb.qa.answering.executor import ALL_PLACINGS
from graphkb.qa.language.terms import DEFAULT
from graphkb.qa.learned.units import Unit
from graphkb.scene import SPATIAL, SceneGraph, place

UNIT_KINDS = ("", "unseen", "I", "A", "V", "P", "C", "L", "K", "N", "T")
MOST_UNITS = 48
_PLACINGS = {"left_of": 0, "above": 2, "within": 4, "horizontal": 6}  # each is followed by its reverse
_ACTS, _ACTED_ON, _BOTH_BOXED, _RANK = 8, 9, 10, 11
NODE_FEATURES, EDGE_FEATURES, PLACING_FLAGS = 6, 12, 8
# The text encoder sees these in place of names. So it learns no name, and a user's own names work too.
_STAND_INS = {"I": "knife", "A": "liver", "P": "preparation", "C": "red", "L": "corner", "N": "5", "T": "noon"}


def concept(name: str | None) -> int:
    """Names are only ever compared, so any fixed number will do."""
    return crc32(name.encode()) + 1 if name else 0


def placing_flags(name: str) -> list[bool]:
    """The flags of the edges from an anchor to the objects that are so placed."""
    predicate, *directions = ALL_PLACINGS[name]
    return [False] * _PLACINGS[predicate] + directions + [False] * (PLACING_FLAGS - _PLACINGS[predicate] - 2)


def encoder_words(units: Sequence[Unit]) -> tuple[str, ...]:
    return tuple(unit.text if unit.text == "one" else _STAND_INS.get(unit.kind, unit.text) for unit in units)


class Question(NamedTuple):
    """The first row stands for the whole sentence. Batched, each field has a leading dimension."""

    features: Tensor  # (rows, encoder features)
    kinds: Tensor  # (rows,): 1 + a position in UNIT_KINDS, and 0 for padding
    concepts: Tensor  # (rows, 3): the name that an object may have, and the two verbs that an action may
    at_a_frame: Tensor

    @classmethod
    def of(cls, units: Sequence[Unit], features: Tensor, at_a_frame: bool, known: Container[str]) -> "Question":
        kinds, concepts = [1], [[0, 0, 0]]
        for unit in units:
            kinds.append(1 + UNIT_KINDS.index(unit.kind or ("" if unit.text in known else "unseen")))
            verbs = unit.verbs or ("",)
            describes = unit.kind in tuple("IACLK") and unit.value != "thing"
            concepts.append([concept(unit.value) * describes, concept(verbs[0]), concept(verbs[-1])])
        return cls(features, torch.tensor(kinds), torch.tensor(concepts), torch.tensor(float(at_a_frame)))

    @classmethod
    def batch(cls, questions: Sequence["Question"]) -> "Question":
        *rows, flags = zip(*questions, strict=True)
        features, kinds, concepts = (pad_sequence(list(part), batch_first=True) for part in rows)
        return cls(features.float(), kinds, concepts, torch.stack(flags))


class Subgraph(NamedTuple):
    """Each action is an edge in both directions. So is each related or boxed pair, with all its placings."""

    nodes: np.ndarray  # (nodes, NODE_FEATURES)
    attributes: np.ndarray  # (nodes, 4): the concepts of its name, colour, location and kind
    edge_index: np.ndarray  # (2, edges): sender and receiver. The first edges end at the subjects of the actions.
    edges: np.ndarray  # (edges, EDGE_FEATURES): what the receiver is to the sender
    verbs: np.ndarray  # (edges,): concepts

    @classmethod
    def of(cls, graph: SceneGraph, with_edges: bool = True, vocabulary: Procedure = DEFAULT) -> "Subgraph":
        objects, implied, count = graph.objects, graph.implied(), len(graph.objects)
        containers = vocabulary.containers
        nodes = [
            (o.kind == "instrument", o.kind == "anatomy", o.name in containers, bool(o.box), i in implied, 1)
            for i, o in enumerate(objects)
        ]
        attributes = [[*map(concept, (o.name, vocabulary.colours.get(o.name), o.location, o.kind))] for o in objects]
        pairs, actions = np.zeros((count, count, EDGE_FEATURES), np.uint8), []
        if with_edges:
            _rank_by_distance(graph, pairs)
            for subject, predicate, other, _ in graph.relations:
                if predicate in _PLACINGS:
                    pairs[other, subject, _PLACINGS[predicate]] = pairs[subject, other, _PLACINGS[predicate] + 1] = 1
                elif predicate not in SPATIAL:
                    actions.append((other, subject, concept(predicate)))
        senders, receivers = np.nonzero(pairs.any(-1))
        acted = np.array(actions, np.int64).reshape(-1, 3).T
        flags = np.eye(EDGE_FEATURES, dtype=np.uint8)[[_ACTS, _ACTED_ON]].repeat(len(actions), 0)
        return cls(
            np.array(nodes, np.uint8).reshape(-1, NODE_FEATURES),
            np.array(attributes, np.int64).reshape(-1, 4),
            np.concatenate([acted[:2], acted[1::-1], [senders, receivers]], 1).astype(np.int16),
            np.concatenate([flags, pairs[senders, receivers]]),
            np.concatenate([acted[2], acted[2], np.zeros(len(senders), np.int64)]),
        )

    def as_data(self) -> Data:
        """Training holds so many graphs that they stay as small arrays until they are batched."""
        nodes, attributes, edge_index, edges, verbs = map(torch.from_numpy, self)
        return Data(
            edge_index=edge_index.long(),
            nodes=nodes.float(),
            attributes=attributes,
            edges=edges.float(),
            verbs=verbs,
            num_nodes=len(nodes),
        )


class Subgraphs(NamedTuple):
    """A batch as one disconnected graph, the way PyTorch Geometric takes it."""

    nodes: Tensor
    attributes: Tensor
    edge_index: Tensor
    edges: Tensor
    verbs: Tensor
    batch: Tensor  # each node's graph

    @classmethod
    def of(cls, graphs: Sequence[Subgraph]) -> "Subgraphs":
        joined = Batch.from_data_list([graph.as_data() for graph in graphs])
        joined.edges[:, _RANK] /= 3
        return cls(*(joined[name] for name in cls._fields))

    @property
    def actions(self) -> Tensor:
        """The edges that stand for the graphs' actions, in their order."""
        return self.edges[:, _ACTS].nonzero()[:, 0]


def _rank_by_distance(graph: SceneGraph, pairs: np.ndarray) -> None:
    boxed = [i for i, item in enumerate(graph.objects) if item.box]
    if len(boxed) > 1:
        centres = np.array([place(item.box) for item in graph.objects if item.box])
        distances = np.abs(centres[:, None] - centres)
        rows, columns = np.ix_(boxed, boxed)
        pairs[rows, columns, _BOTH_BOXED] = 1 - np.eye(len(boxed))
        pairs[rows, columns, _RANK] = (distances[:, None] < distances[..., None]).sum(-1).clip(max=255)
