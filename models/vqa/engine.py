"""The trained reader and GNN, as the question layer uses them."""

import math
from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.vqa.grammar import grammar
from graphkb.models.vqa.network import MEASURES, QuestionGNN, VqaCard, Words
from graphkb.models.vqa.tensors import MOST_UNITS, Question, Subgraph, Subgraphs, encoder_words
from graphkb.models.vqa.text_encoder import TextEncoder
from graphkb.qa.language.lexicon import Lexicon
from graphkb.qa.language.templates import template_named
from graphkb.qa.learned.engine import DECLINED, FOREIGN, FRAME, READOUTS, Pointing, Reading
from graphkb.qa.learned.units import ROLES, Unit, UnitReader, split_words
from graphkb.records import ALL_FACTS, Need
from graphkb.scene import SceneGraph

MATCHED = "matched"


class GnnEngine:
    def __init__(self, network: QuestionGNN, encoder: TextEncoder) -> None:
        self.network, self.card, self.encoder = network.eval(), network.card, encoder
        self.with_edges = True  # an ablation turns this off
        self._known, self._foreign = set(self.card.words), grammar().foreign_words()
        self.units_for = lru_cache(32)(lambda lexicon: UnitReader(lexicon, self.card.words, encoder.english))

    @classmethod
    def load(cls, path: Path) -> "GnnEngine":
        card = checkpoint.read_card(path, VqaCard)
        if card.network != "gnn":
            raise InputError(f"{path} is the baseline {card.network}, which only `graphkb eval vqa` runs.")
        network = QuestionGNN(card)
        checkpoint.load_weights(network, path)
        return cls(network, TextEncoder())

    @torch.no_grad()
    def read(self, questions: Sequence[str], at_a_frame: bool, lexicon: Lexicon) -> list[Reading]:
        sentences = [self.units_for(lexicon).read(split_words(question)) for question in questions]
        heard = [units[:MOST_UNITS] for units in sentences]
        features = self.encoder([encoder_words(units) or ("?",) for units in heard])
        batch = [
            Question.of(units, rows[: 1 + len(units)], at_a_frame, self._known)
            for units, rows in zip(heard, features, strict=True)
        ]
        words = self.network.reader(Question.batch(batch))
        readings = [self._reading(units, words.take(slice(i, i + 1)), lexicon) for i, units in enumerate(heard)]
        for reading, units in zip(readings, sentences, strict=True):
            if not 0 < len(units) <= MOST_UNITS:
                reading.confidence = 0.0
        return readings

    @torch.no_grad()
    def point(self, readings: Sequence[Reading], graphs: Sequence[SceneGraph]) -> list[Pointing]:
        parts = zip(*(reading.state for reading in readings), strict=True)
        words = Words(*(pad_sequence([row[0] for row in part], batch_first=True) for part in parts))
        pairs = zip(readings, graphs, strict=True)
        subgraphs = [Subgraph.of(graph, self.with_edges, reading.lexicon.vocabulary) for reading, graph in pairs]
        pointers = self.network(words, Subgraphs.of(subgraphs))
        listed = [graph.actions * self.with_edges for graph in graphs]
        nodes = pointers.nodes.split([len(graph.objects) for graph in graphs])
        results = []
        for reading, logits, actions, weights in zip(
            readings, nodes, listed, pointers.actions.split([*map(len, listed)]), strict=True
        ):
            objects, *anchors = (
                sum(1 << i for i in np.flatnonzero(column > 0).tolist()) for column in logits.T.numpy()
            )
            decisive = {"describe": logits[:0], "verb": weights}.get(reading.readout, logits)
            if reading.readout in ("exist", "absent") and objects:
                decisive = logits[:, 0].max()
            sure = reading.confidence * float(functional.logsigmoid(decisive.abs()).sum().exp())
            chosen = [edge for edge, weight in zip(actions, weights.tolist(), strict=True) if weight > 0]
            results.append(Pointing(objects, (anchors[0], anchors[1]), chosen, self._calibrated(FRAME, sure)))
        return results

    def _reading(self, units: list[Unit], words: Words, lexicon: Lexicon) -> Reading:
        def best(logits: Tensor, names: Sequence[str]) -> tuple[str, float]:
            chance, index = logits[0].softmax(-1).max(-1)
            return names[int(index)], float(chance)

        (route, sure), (readout, of_readout), (measure, of_measure) = map(
            best, words[:3], (self.card.routes, READOUTS, MEASURES)
        )
        chances, numbers = (part.tolist() for part in words.roles[0, 1 : 1 + len(units)].softmax(-1).max(-1))
        # "Which tool" means the same with a role as without.
        sure *= math.prod(chance for unit, chance in zip(units, chances, strict=True) if unit.kind != "K")
        is_list, *facts = (words.flags[0] > 0).tolist()
        sighted = (words.sighted[0, 1:] > 0).tolist()
        need = Need.of(
            *(fact for fact, needed in zip(ALL_FACTS, facts, strict=True) if needed),
            names=(
                unit.value for unit, needed in zip(units, sighted, strict=False) if needed and unit.kind in ("I", "A")
            ),
        )
        if route == FRAME:
            sure *= of_readout * float(functional.logsigmoid(words.placings.abs()).sum().exp())
        else:
            sure = self._calibrated(
                MATCHED,
                sure * (of_measure if route not in DECLINED and "quantity" in template_named(route).slots else 1),
            )
        roles = [
            FOREIGN if unit.text in self._foreign and not unit.kind and ROLES[i] not in ("group", "field") else ROLES[i]
            for unit, i in zip(units, numbers, strict=True)
        ]
        return Reading(units, roles, route, readout, is_list, measure, need, sure, words, lexicon)

    def _calibrated(self, kind: str, chance: float) -> float:
        if kind not in self.card.calibration or not chance:
            return chance
        slope, offset = self.card.calibration[kind]
        return 1 / (1 + math.exp(-slope * logit(chance) - offset))


def logit(chance: float) -> float:
    return math.log(max(chance, 1e-5) / max(1 - chance, 1e-5))
