"""Questions that fit no template: what stops one from being answered, and the GNN's answer about a frame."""

import re

from graphkb.qa.answer import Answer, NoAnswer
from graphkb.qa.answering.frame_answers import answer_from, check_covered
from graphkb.qa.answering.frame_sources import Shown, frame_for
from graphkb.qa.language.declining import CLINICAL_JUDGEMENT, no_groups_in_frames
from graphkb.qa.language.lexicon import lexicon_with
from graphkb.qa.language.templates import fixed_words, template_named
from graphkb.qa.language.terms import DEFAULT
from graphkb.qa.learned import pointing
from graphkb.qa.learned.engine import FRAME, JUDGEMENT, LEAST_CONFIDENCE, UNSUPPORTED, Engine, Pointing, Reading
from graphkb.qa.learned.qualifiers import unheeded
from graphkb.qa.learned.units import Unit
from graphkb.records import Video
from graphkb.store.snapshot import Snapshot
from graphkb.times import parse_time

UNSURE = "graphkb is not sure what this asks. Try other words: `graphkb templates` lists what can be asked."
_MOST_VERBS = 2  # that the GNN can hold for one word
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
    if foreign := reading.with_role("foreign") or _verbs_of_training(reading):
        return f"'{' '.join(unit.typed for unit in foreign)}' is not in the vocabulary, so graphkb cannot tell."
    if reading.route == JUDGEMENT:
        return CLINICAL_JUDGEMENT
    if reading.route == UNSUPPORTED:
        return "graphkb cannot tell that from scene graphs. `graphkb templates` lists what can be asked."
    if reading.route == "foreign":
        return "This seems to name something that is not in the vocabulary."
    if reason := _unusable_name(reading):
        return reason
    if words := unheeded(reading):
        return f"graphkb cannot take '{words}' into account there. `graphkb templates` lists what can be asked."
    return None


def _verbs_of_training(reading: Reading) -> list[Unit]:
    """The model learnt the default procedure's verbs. Where they name nothing, it would take one for any action."""
    if reading.lexicon.vocabulary.verbs.keys() >= DEFAULT.verbs.keys():
        return []
    spellings = lexicon_with().spellings
    return [
        unit
        for unit, role in zip(reading.units, reading.roles, strict=True)
        if not unit.kind and role not in ("group", "field")
        if role.endswith("verb") or (spellings.get(unit.text, "")[:1] == "V" and unit.text not in fixed_words())
    ]


def _unusable_name(reading: Reading) -> str | None:
    if reading.route != FRAME:
        return None
    vocabulary = reading.lexicon.vocabulary
    for unit, role in zip(reading.units, reading.roles, strict=True):
        if unit.kind == "C" and unit.value not in vocabulary.colours.values():
            return f"The procedure gives nothing the colour '{unit.typed}'."
        if len(unit.verbs) > _MOST_VERBS or (unit.kind == "P" and role):
            return (
                f"graphkb cannot take '{unit.typed}' into account there. `graphkb templates` lists what can be asked."
            )
    return no_groups_in_frames(vocabulary, (unit.value for unit in reading.units if unit.kind in ("I", "A")))


def answer_frame(
    snapshot: Snapshot, answer: Answer, engine: Engine, reading: Reading, video: Video, time: float, source: str | None
) -> None:
    shown = frame_for(snapshot, video, time, reading.need, source)
    answer_pointed(answer, reading, engine.point([reading], [shown.graph])[0], video, shown, source)


def answer_pointed(
    answer: Answer, reading: Reading, pointed: Pointing, video: Video, shown: Shown, source: str | None
) -> None:
    if reading.route != FRAME or pointed.confidence < LEAST_CONFIDENCE:
        raise NoAnswer("cannot_answer", UNSURE)
    answer_from(answer, shown, reading.lexicon.vocabulary, lambda frame: pointing.read_out(reading, pointed, frame))
    check_covered(answer, video, shown.run, reading.need, source, reading.readout == "absent")
    answer.confidence = round(answer.confidence * pointed.confidence, 4)
    if reading.readout == "nearest":
        answer.caveats.insert(0, str(template_named("closest").caveat))
