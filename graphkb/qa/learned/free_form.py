"""Questions that fit no template: what stops one from being answered, and the GNN's answer about a frame."""

import re

from graphkb.qa.answer import Answer, NoAnswer
from graphkb.qa.answering.frame_answers import answer_from, check_covered, frame_for
from graphkb.qa.language.declining import CLINICAL_JUDGEMENT
from graphkb.qa.language.templates import template_named
from graphkb.qa.learned import pointing
from graphkb.qa.learned.engine import FRAME, JUDGEMENT, LEAST_CONFIDENCE, UNSUPPORTED, Engine, Pointing, Reading
from graphkb.qa.learned.qualifiers import unheeded
from graphkb.records import Run, Video
from graphkb.scene import SceneGraph
from graphkb.store.snapshot import Snapshot
from graphkb.times import parse_time

UNSURE = "graphkb is not sure what this asks. Try other words: `graphkb templates` lists what can be asked."
_CLOCK = r"\d+(?::\d\d){1,2}(?:\.\d+)?"
_SECONDS = r"\d+(?:\.\d+)?"
_MOMENT = re.compile(
    rf"(?:(?:\b(?:at|around|about|time|t)\b|@)[\s=]*(?:the +)?)?(?<![\w:.])(?P<clock>{_CLOCK})(?: +mark\b)?"
    rf"|(?:\bat +|@ *|\bt *= *)(?:time +|second +|t *= *)?(?P<amount>{_SECONDS})"
    r" *(?:(?P<minutes>min(?:ute)?s?)|s|secs?|seconds?)?(?![\w:]|\.\d)(?: +in\b(?=\W*$))?",
    re.IGNORECASE,
)
_ABOUT_A_SPAN = re.compile(r"\b(before|than|over|between|from|until|least|lasting|prior|leading)\b", re.IGNORECASE)


def take_time(question: str) -> tuple[str, float | None]:
    """Lift the one moment that a question names: "at 14:32", "@ 90 s", or a bare "14:32"."""
    found = list(_MOMENT.finditer(question))
    if len(found) != 1 or ((match := found[0])[0] == match["clock"] and _ABOUT_A_SPAN.search(question)):
        return question, None
    seconds = parse_time(match["clock"] or match["amount"]) * (60 if match["minutes"] else 1)
    return f"{question[: match.start()]} {question[match.end() :]}", seconds


def objection(reading: Reading) -> str | None:
    """Why a question gets no answer, whatever is stored."""
    if foreign := reading.with_role("foreign"):
        return f"'{' '.join(unit.typed for unit in foreign)}' is not in the vocabulary, so graphkb cannot tell."
    if reading.route == JUDGEMENT:
        return CLINICAL_JUDGEMENT
    if reading.route == UNSUPPORTED:
        return "graphkb cannot tell that from scene graphs. `graphkb templates` lists what can be asked."
    if reading.route == "foreign":
        return "This seems to name something that is not in the vocabulary."
    if words := unheeded(reading):
        return f"graphkb cannot take '{words}' into account there. `graphkb templates` lists what can be asked."
    return None


def answer_frame(
    snapshot: Snapshot, answer: Answer, engine: Engine, reading: Reading, video: Video, time: float, source: str | None
) -> None:
    run, graph = frame_for(snapshot, video, time, reading.need, source)
    answer_pointed(answer, reading, engine.point([reading], [graph])[0], video, run, graph, source)


def answer_pointed(
    answer: Answer, reading: Reading, pointed: Pointing, video: Video, run: Run, graph: SceneGraph, source: str | None
) -> None:
    if reading.route != FRAME or pointed.confidence < LEAST_CONFIDENCE:
        raise NoAnswer("cannot_answer", UNSURE)
    answer_from(answer, run, graph, lambda frame: pointing.read_out(reading, pointed, frame))
    check_covered(answer, video, run, reading.need, source, reading.readout == "absent")
    answer.confidence = round(answer.confidence * pointed.confidence, 4)
    if reading.readout == "nearest":
        answer.caveats.insert(0, str(template_named("closest").caveat))
