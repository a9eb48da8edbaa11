"""Training the GNN with its matcher, or a baseline on the same questions."""

import logging
import random
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from graphkb.models import checkpoint
from graphkb.models.training.vqa import baseline
from graphkb.models.training.vqa.answers import answer_key
from graphkb.models.training.vqa.fitting import fit
from graphkb.models.training.vqa.frames import Regions, Source
from graphkb.models.training.vqa.gnn_loss import GnnLoss
from graphkb.models.training.vqa.lessons import Lesson, Teacher
from graphkb.models.training.vqa.speaking import Speaker
from graphkb.models.vqa.engine import GnnEngine
from graphkb.models.vqa.grammar import grammar
from graphkb.models.vqa.network import QuestionGNN, VqaCard
from graphkb.models.vqa.tensors import MOST_UNITS
from graphkb.models.vqa.text_encoder import TextEncoder
from graphkb.names import check_known
from graphkb.qa.language.lexicon import Lexicon
from graphkb.qa.language.templates import templates
from graphkb.qa.learned.units import UnitReader, split_words
from graphkb.scene import SceneGraph

log = logging.getLogger(__name__)
NETWORKS = ("gnn", *baseline.NETWORKS)
_MOST_ANSWERS = 400


@dataclass(frozen=True)
class Recipe:
    wordings: int
    epochs: int
    calibrate: Callable[[GnnEngine], None]
    seed: int = 0


def train(
    output: Path, networks: Sequence[str], sources: Sequence[Source], lexicon: Lexicon, recipe: Recipe, regions: Regions
) -> list[Path]:
    for name in networks:
        check_known(name, NETWORKS, "network")
    encoder, paths = TextEncoder(), []
    plain = (
        word for template in templates("frame") for sentence in template.sentences for word in split_words(sentence)
    )
    words = list(dict.fromkeys([*grammar().words(), *plain]))
    speaker = Speaker(UnitReader(lexicon, words, encoder.english), random.Random(recipe.seed))
    english = sorted(
        word for word in encoder.english if word.isascii() and word.isalpha() and len(word) > 4 and word not in words
    )
    log.info("Writing %d questions.", recipe.wordings)
    lessons = [
        each
        for each in Teacher(speaker, sources, english).lessons(recipe.wordings)
        if len(each.spoken.units) <= MOST_UNITS
    ]
    card = VqaCard(words=words, training_operations=sorted({source.run.video for source in sources}))
    for name in networks:
        log.info("Training %s.", name)
        torch.manual_seed(recipe.seed)
        own = card.model_copy(update={"network": name}, deep=True)
        paths.append(output / f"{name}.safetensors")
        if name == "gnn":
            _gnn(own, encoder, lessons, recipe, paths[-1])
        else:
            _baseline(own, lessons, sources, recipe, regions, paths[-1])
    return paths


def _gnn(card: VqaCard, encoder: TextEncoder, lessons: list[Lesson], recipe: Recipe, path: Path) -> None:
    card.routes = sorted({lesson.route for lesson in lessons})
    network = QuestionGNN(card)
    save = partial(checkpoint.save, network, card, path)
    fit(network, GnnLoss(network, encoder, lessons), [len(each.spoken.units) for each in lessons], recipe.epochs, save)
    recipe.calibrate(GnnEngine(network, encoder))
    save()


def _baseline(
    card: VqaCard, lessons: list[Lesson], sources: Sequence[Source], recipe: Recipe, regions: Regions, path: Path
) -> None:
    """It has no way to decline or to match a template, so it learns from the frame questions that have answers."""
    answered = [
        (each.spoken.units, [(g, answer_key(t.answer)) for g, t in each.frames if t.answer is not None])
        for each in lessons
    ]
    counts = Counter(answer for _, frames in answered for _, answer in frames)
    card.answers = [answer for answer, _ in counts.most_common(_MOST_ANSWERS)]
    card.words = sorted({baseline.token_of(unit) for units, frames in answered if frames for unit in units})
    card.classes = sorted({item.name for _, frames in answered for graph, _ in frames for item in graph.objects})
    network, answers = baseline.SsgVqaNet(card), {answer: i for i, answer in enumerate(card.answers)}
    stored = {id(source.graph): source for source in sources if card.network != "question-only"}

    def seen(graph: SceneGraph) -> np.ndarray | None:
        return regions(stored[id(graph)]) if id(graph) in stored else None

    groups = [
        [(network.inputs(units, graph, seen(graph)), answers[a]) for graph, a in frames if a in answers]
        for units, frames in answered
    ]
    groups = [group for group in groups if group]

    def loss(chosen: list[int]) -> Tensor:
        inputs, truths = zip(*(row for i in chosen for row in groups[i]), strict=True)
        return functional.cross_entropy(network(baseline.Inputs.batch(inputs)), torch.tensor(truths))

    fit(
        network,
        loss,
        [len(group[0][0].tokens) for group in groups],
        recipe.epochs,
        partial(checkpoint.save, network, card, path),
    )
