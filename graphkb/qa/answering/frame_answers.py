"""Answering a frame template: choosing the run, running the program, and saying what the answer rests on."""

from collections.abc import Callable
from functools import cache
from typing import Any

from graphkb.analysis.statistics import PHASES_SOURCE
from graphkb.procedures import Procedure
from graphkb.qa.answer import NO_EVIDENCE, NOT_ABSENT, Answer, NoAnswer, in_words
from graphkb.qa.answering.executor import Ambiguous, Frame, Slots, Step, compile_program, members
from graphkb.qa.answering.frame_sources import Shown, frame_for, no_run
from graphkb.qa.answering.needs import need_of
from graphkb.qa.language.declining import no_groups_in_frames
from graphkb.qa.language.slots import Description
from graphkb.qa.language.templates import Template, template_named
from graphkb.records import MODEL, Need, Run, Video
from graphkb.store.snapshot import Snapshot
from graphkb.times import format_time

_HIDDEN = {
    "black": "This frame is black, so it has no objects.",
    "out_of_body": "The scope is outside the patient in this frame, so it has no objects.",
}


@cache
def program_of(template_id: str) -> Step:
    return compile_program(template_named(template_id).program)


def answer_frame(
    snapshot: Snapshot,
    answer: Answer,
    template: Template,
    slots: Slots,
    video: Video,
    time: float,
    source: str | None,
    vocabulary: Procedure,
) -> None:
    if template.program == ["phase"]:
        return _phase(answer, video, time)
    if template.program == ["certainty"]:
        answer_frame(snapshot, answer, template_named("is_visible"), slots, video, time, source, vocabulary)
        return _certainty(answer, slots["object"])
    names = (value.name if isinstance(value, Description) else value for value in slots.values())
    if reason := no_groups_in_frames(vocabulary, names):
        raise NoAnswer("cannot_answer", reason)
    need = need_of(template.program, slots, vocabulary)
    shown = frame_for(snapshot, video, time, need, source)
    frame = answer_from(answer, shown, vocabulary, lambda frame: program_of(template.id)(frame, slots))
    check_covered(answer, video, shown.run, need, source, template.id == "is_absent")
    _qualify(answer, template, slots, frame)


def answer_from(answer: Answer, shown: Shown, vocabulary: Procedure, find: Callable[[Frame], Any]) -> Frame:
    """The evidence is whatever find leaves marked as used in the frame."""
    frame = Frame(graph := shown.graph, vocabulary)
    shown.describe(answer)
    if graph.hidden:
        answer.caveats.append(_HIDDEN[graph.hidden])
    try:
        answer.answer = find(frame)
    except Ambiguous as ambiguity:
        frame.used_objects, frame.used_edges = ambiguity.candidates, []
        raise
    finally:
        _add_evidence(answer, frame, shown)
    if unknown := [graph.objects[i].name for i in members(frame.colours_asked) if not frame.attributes[i].colour]:
        raise NoAnswer("cannot_answer", f"The procedure gives no colour for {unknown[0]}.")
    answer.text = in_words(answer.answer)
    return frame


def check_covered(answer: Answer, video: Video, run: Run, need: Need, source: str | None, negated: bool) -> None:
    """A run that did not look for something can say only that it is there."""
    if not run.meets(need) and answer.answer is not (not negated):
        raise no_run(video, answer.time or 0.0, need, source)
    if run.is_model and (answer.answer is True if negated else answer.answer in (False, [])):
        answer.caveats.append(NOT_ABSENT)


def _phase(answer: Answer, video: Video, time: float) -> None:
    phase = next((phase for phase in video.phases if phase.start <= time < phase.end), None)
    if phase is None:
        raise NoAnswer("not_processed", f"No phase of {video.id} covers {format_time(time)}.")
    segment = next(each for each in video.phase_segments if each.start <= time < each.end)
    answer.answer, answer.text, answer.confidence, answer.source = phase.name, phase.name, segment.score, segment.source
    answer.evidence.intervals = [{"video": video.id, "source": PHASES_SOURCE, "start": phase.start, "end": phase.end}]


def _certainty(answer: Answer, name: str) -> None:
    if not answer.answer:
        raise NoAnswer("cannot_answer", f"The {answer.source} run shows no {name} in this frame.")
    answer.answer = max(item["score"] for item in answer.evidence.objects)
    origin = "the model's score" if answer.source == MODEL else f"it is in the {answer.source} labels"
    answer.text = f"{in_words(answer.answer)}: {origin}"


def _add_evidence(answer: Answer, frame: Frame, shown: Shown) -> None:
    edges = list(dict.fromkeys(frame.used_edges))
    frame.ends(edges)
    objects = [(shown.stored_id(i), frame.graph.objects[i]) for i in members(frame.used_objects)]
    answer.evidence.objects = [
        {"id": i, "name": o.name, "box": o.box and list(o.box), "location": o.location, "score": o.score}
        for i, o in objects
    ]
    stored = (
        edge._replace(subject=shown.stored_id(edge.subject), object=shown.stored_id(edge.object)) for edge in edges
    )
    answer.evidence.relations = [edge._asdict() for edge in stored]
    scores = [item.score for _, item in objects] + [edge.score for edge in edges]
    is_silence = shown.run.is_model and (not scores or answer.answer in (False, []))
    answer.confidence = min([*scores, NO_EVIDENCE if is_silence else shown.most_confidence])


def _qualify(answer: Answer, template: Template, slots: Slots, frame: Frame) -> None:
    objects = frame.graph.objects
    if instrument := slots.get("instrument"):
        those = [item for item in objects if item.name == instrument]
        if not those and template.id in ("instrument_verb", "verb_target", "which_target"):
            raise NoAnswer("cannot_answer", f"There is no {instrument} in this frame.")
        if len(those) > 1:
            answer.caveats.append(f"The {instrument} is ambiguous: there are {len(those)}, and this covers them all.")
    things = slots.get("things")
    if (
        things
        and things.name
        and template.asks != "count"
        and (alike := frame.filter(things, frame.seen).bit_count()) > 1
    ):
        answer.caveats.append(f"'The {things}' fits {alike} objects, and this covers them all.")
    if template.id == "instrument_verb":
        doing = (f"{edge.predicate} ({objects[edge.object].name})" for edge in dict.fromkeys(frame.used_edges))
        answer.text = ", ".join(doing) or "nothing"
    elif template.id == "any_idle" and answer.answer:
        answer.text += f": {in_words([item['name'] for item in answer.evidence.objects])}"
    implied = frame.everything - frame.seen
    if template.id in ("is_visible", "list_anatomy", "list_instruments"):
        kind = "instrument" if template.id == "list_instruments" else "anatomy"
        shown = implied & frame.used_objects if template.id == "is_visible" else implied
        if names := [objects[i].name for i in members(shown) if template.id == "is_visible" or objects[i].kind == kind]:
            answer.caveats.append(f"Known only as the target of an action, with no box: {in_words(names)}.")
