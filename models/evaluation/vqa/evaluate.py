"""Scoring the GNN and the baselines on stored frames. A declined question counts as wrong."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from statistics import mean
from typing import Any, NamedTuple

import numpy as np
import torch

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.evaluation.metrics import calibration_error
from graphkb.models.evaluation.vqa import written
from graphkb.models.evaluation.vqa.scoring import figures
from graphkb.models.training.vqa import frames
from graphkb.models.training.vqa.answers import answer_key
from graphkb.models.training.vqa.baseline import Inputs, SsgVqaNet
from graphkb.models.training.vqa.frames import Regions, Source
from graphkb.models.vqa.engine import GnnEngine
from graphkb.models.vqa.network import VqaCard
from graphkb.models.vqa.text_encoder import TextEncoder
from graphkb.qa.answer import Answer, NoAnswer
from graphkb.qa.answering.frame_sources import Shown
from graphkb.qa.generation.generator import Generator
from graphkb.qa.language.lexicon import Lexicon
from graphkb.qa.learned import free_form
from graphkb.qa.learned.engine import LEAST_CONFIDENCE
from graphkb.qa.learned.units import UnitReader, split_words
from graphkb.records import MODEL, Need, Video
from graphkb.store.snapshot import Snapshot

Row = dict[str, Any]
_PER_FRAME, _BATCH = 20, 256
_ATTRIBUTES = ("query_color", "query_type", "query_location")


class Asked(NamedTuple):
    source: Source
    text: str
    truth: str
    groups: tuple[str, ...]


def groups_of(family: str | None, asks: str | None, relation: str) -> tuple[str, ...]:
    """SSG-VQA's breakdowns, and the kind of relation."""
    kind = "attribute" if asks in _ATTRIBUTES else "object" if asks == "query_component" else asks
    named = {"relate_spatial": "spatial", "relate_actional": "action"}.get(relation)
    return tuple(filter(None, ("all", family or "fixed", kind, named)))


def generated(snapshot: Snapshot, sources: Sequence[Source]) -> dict[str, list[Asked]]:
    """Reasoning asks each graph its own questions. End to end asks the labels' questions of the model's graph."""
    generator = Generator("evaluation")
    reasoning = [
        Asked(source, q.text, answer_key(q.answer), groups_of(q.template.family, q.template.asks, q.relation_kind))
        for source in sources
        for q in generator.questions(source.run, source.graph, _PER_FRAME, snapshot.catalogue.vocabulary)
    ]
    labelled = [source for source in sources if not source.run.is_model]
    moments = {
        id(source): (run, source.graph.time)
        for source in labelled
        if (run := snapshot.video(source.run.video).run_at(source.graph.time, Need(), MODEL))
    }
    graphs = zip(moments.items(), frames.read(snapshot, list(moments.values())), strict=True)
    predicted = {key: Source(run, graph) for (key, (run, _)), graph in graphs if graph}
    end_to_end = [
        asked._replace(source=predicted[id(asked.source)]) for asked in reasoning if id(asked.source) in predicted
    ]
    return {"reasoning": reasoning, "end to end": end_to_end}


def score(paths: Sequence[Path], tests: dict[str, list[Asked]], lexicon: Lexicon, regions: Regions) -> list[Row]:
    if not any(tests.values()):
        raise InputError("Those videos have no frames to ask about.")
    rows = []
    for path in paths:
        card = checkpoint.read_card(path, VqaCard)
        for test, questions in tests.items():
            if card.network == "gnn":
                answers = _gnn_answers(GnnEngine.load(path), questions, lexicon)
            else:
                answers = {card.network: list(_baseline_answers(path, card, questions, lexicon, regions))}
            for name, given in answers.items():
                for group in sorted({group for asked in questions for group in asked.groups}):
                    pairs = [
                        (asked.truth, answer)
                        for asked, answer in zip(questions, given, strict=True)
                        if group in asked.groups
                    ]
                    rows.append({"network": name, "test": test, "group": group, **figures(*zip(*pairs, strict=True))})
    return rows


def score_written(engine: GnnEngine, name: str, sources: Sequence[Source]) -> list[Row]:
    """The free-form questions, by the learned path alone. Each question has the same weight."""
    outcomes = written.try_written(engine, written.load(name), [source.graph for source in sources])
    rows = []
    for scope in ("frame", "operation", "cohort", "out of scope"):
        by_question: dict[str, list[tuple[bool, bool]]] = {}
        own = [each for each in outcomes if each.scope == scope]
        for each in own:
            by_question.setdefault(each.question, []).append((each.confidence >= LEAST_CONFIDENCE, each.right))
        if not own:
            continue
        shares = [
            mean(mean(kind(*case) for case in cases) for cases in by_question.values())
            for kind in (
                lambda sure, right: sure and right,
                lambda sure, right: sure and not right,
                lambda sure, _: not sure,
            )
        ]
        answered = np.array([(each.confidence, each.right) for each in own if each.confidence >= LEAST_CONFIDENCE])
        error = calibration_error(*answered.T) if len(answered) and scope != "out of scope" else None
        named = dict(zip(("right", "wrong", "declined"), map(float, shares), strict=True))
        rows.append({"scope": scope, "questions": len(by_question), **named, "calibration error": error})
    return rows


def _gnn_answers(engine: GnnEngine, questions: Sequence[Asked], lexicon: Lexicon) -> dict[str, list[str]]:
    answers: dict[str, list[str]] = {"gnn": [], "gnn, edges removed": []}
    for first in range(0, len(questions), _BATCH):
        batch = questions[first : first + _BATCH]
        readings = engine.read([asked.text for asked in batch], True, lexicon)
        for engine.with_edges, given in zip((True, False), answers.values(), strict=True):
            pointed = engine.point(readings, [asked.source.graph for asked in batch])
            for ((run, graph, *_), *_), reading, pointing in zip(batch, readings, pointed, strict=True):
                answer, value = Answer(), None
                with suppress(NoAnswer):
                    if not free_form.objection(reading):
                        free_form.answer_pointed(
                            answer, reading, pointing, Video(run.video, runs=[run]), Shown(run, graph), None
                        )
                        value = answer.answer
                given.append(answer_key(value))
    return answers


@torch.no_grad()
def _baseline_answers(
    path: Path, card: VqaCard, questions: Sequence[Asked], lexicon: Lexicon, regions: Regions
) -> Iterator[str]:
    network, reader = SsgVqaNet(card), UnitReader(lexicon, card.words, TextEncoder().english)
    checkpoint.load_weights(network, path)
    for first in range(0, len(questions), _BATCH):
        inputs = [
            network.inputs(
                reader.read(split_words(text)),
                source.graph,
                None if card.network == "question-only" else regions(source),
            )
            for source, text, *_ in questions[first : first + _BATCH]
        ]
        yield from (card.answers[i] for i in network(Inputs.batch(inputs)).argmax(-1).tolist())
