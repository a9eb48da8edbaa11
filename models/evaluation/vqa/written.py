"""Free-form questions that were written apart from the training wordings, each with its meaning. Model-written."""

import json
import random
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

from graphkb.models.training.vqa.answers import answer_key
from graphkb.models.training.vqa.lessons import MATCHED_AT_A_FRAME
from graphkb.qa.answer import NoAnswer
from graphkb.qa.answering.executor import Frame, Slots
from graphkb.qa.answering.frame_answers import program_of
from graphkb.qa.language.declining import ruled_out
from graphkb.qa.language.lexicon import lexicon_with
from graphkb.qa.language.reading import complete
from graphkb.qa.language.slots import Words
from graphkb.qa.language.templates import Template, template_named
from graphkb.qa.language.terms import DEFAULT, activity_of
from graphkb.qa.learned import matching, pointing
from graphkb.qa.learned.engine import FRAME, Engine, Reading
from graphkb.qa.learned.free_form import objection
from graphkb.scene import SceneGraph

_GRAPHS_EACH, _GRAPHS_TRIED = 4, 400


class Outcome(NamedTuple):
    question: str
    scope: str  # frame, operation, cohort, or out of scope
    route: str
    confidence: float  # 0 if it is declined whatever the threshold
    right: bool
    expected: Any = None
    given: Any = None


def load(name: str) -> list[dict[str, Any]]:
    return [
        json.loads(line) for line in (Path(__file__).with_name("questions") / f"{name}.jsonl").read_bytes().splitlines()
    ]


def try_written(engine: Engine, rows: Sequence[dict[str, Any]], graphs: Sequence[SceneGraph]) -> list[Outcome]:
    """A frame question is asked of up to four of the graphs, chosen so that their answers differ where they can."""
    chance, lexicon, outcomes = random.Random(0), lexicon_with(), []
    frames = [Frame(graph) for graph in chance.sample(graphs, min(len(graphs), _GRAPHS_TRIED))]
    for position, row in enumerate(rows):
        template = template_named(row["template"]) if row["template"] else None
        scope = template.scope if template else "out of scope"
        (reading,) = engine.read([row["question"]], scope == "frame" or position % 2 == 0, lexicon)
        slots = template.fill(row["slots"], lexicon) if template else {}
        cases: list[tuple[Any, Frame]] = [(template and _meaning(template, slots), chance.choice(frames))]
        if template and scope == "frame" and template.id not in MATCHED_AT_A_FRAME:
            cases = _varied_cases(template, slots, chance.sample(frames, len(frames)))
        for expected, frame in cases:
            given, confidence = (
                (None, 0.0) if ruled_out(row["question"], lexicon) else _reply(engine, reading, frame.graph)
            )
            right = expected is not None and given == expected
            outcomes.append(Outcome(row["question"], scope, reading.route, confidence, right, expected, given))
    return outcomes


def _reply(engine: Engine, reading: Reading, graph: SceneGraph) -> tuple[Any, float]:
    if objection(reading):
        return None, 0.0
    if reading.route != FRAME:
        matched = matching.match(reading)
        return (_meaning(*matched), reading.confidence) if matched else (None, 0.0)
    (pointed,) = engine.point([reading], [graph])
    try:
        return answer_key(pointing.read_out(reading, pointed, Frame(graph))), pointed.confidence
    except NoAnswer:
        return None, 0.0


def _varied_cases(template: Template, slots: Slots, frames: list[Frame]) -> list[tuple[str, Frame]]:
    by_answer: dict[str, list[Frame]] = {}
    for frame in frames:
        if "instrument" not in slots or any(item.name == slots["instrument"] for item in frame.graph.objects):
            try:
                by_answer.setdefault(answer_key(program_of(template.id)(frame, slots)), []).append(frame)
            except NoAnswer:
                continue
    turns = [
        (turn, answer, frame) for answer, found in by_answer.items() for turn, frame in enumerate(found[:_GRAPHS_EACH])
    ]
    return [(answer, frame) for _, answer, frame in sorted(turns, key=lambda turn: turn[0])[:_GRAPHS_EACH]]


def _meaning(template: Template, slots: Slots) -> str:
    """The program and its arguments. With the same ones, the answer is the same on any store."""
    program, arguments = template.program, complete(template, slots)
    if program == ["verb_order"]:
        first, second = (
            activity_of(DEFAULT, None, arguments[verb], arguments["target"]) for verb in ("verb", "other_verb")
        )
        program, arguments = ["order"], {"activity": first, "other_activity": second}
    texts = {
        name: " ".join(word.removesuffix("s") for word in value) if isinstance(value, Words) else value
        for name, value in arguments.items()
    }
    return f"{program} {[f'{name}: {value}' for name, value in sorted(texts.items())]}"
