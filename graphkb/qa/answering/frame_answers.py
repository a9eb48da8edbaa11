"""Answering a frame template: choosing the run, running the program, and saying what the answer rests on."""

from collections.abc import Callable
from functools import cache
from typing import Any

from graphkb.analysis.cohort import why_no_run
from graphkb.analysis.statistics import PHASES_SOURCE
from graphkb.qa.answer import NO_EVIDENCE, NOT_ABSENT, Answer, NoAnswer, in_words
from graphkb.qa.answering.executor import Ambiguous, Frame, Slots, Step, compile_program, members
from graphkb.qa.answering.needs import need_of
from graphkb.qa.language.templates import Template, template_named
from graphkb.records import MODEL, Need, Run, Video
from graphkb.scene import SceneGraph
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
    snapshot: Snapshot, answer: Answer, template: Template, slots: Slots, video: Video, time: float, source: str | None
) -> None:
    if template.program == ["phase"]:
        return _phase(answer, video, time)
    if template.program == ["certainty"]:
        return _certainty(snapshot, answer, slots["object"], video, time, source)
    need = need_of(template.program, slots)
    run, graph = frame_for(snapshot, video, time, need, source)
    frame = answer_from(answer, run, graph, lambda frame: program_of(template.id)(frame, slots))
    check_covered(answer, video, run, need, source, template.id == "is_absent")
    _qualify(answer, template, slots, frame)


def run_for(video: Video, time: float, need: Need, source: str | None) -> Run:
    # Labels that never record the liver can still show that it is there, as an action's target.
    run = video.run_at(time, need, source) or (None if need.facts else video.run_at(time, Need.of("actions"), source))
    if not run:
        raise _no_run(video, time, need, source)
    return run


def frame_for(snapshot: Snapshot, video: Video, time: float, need: Need, source: str | None) -> tuple[Run, SceneGraph]:
    run = run_for(video, time, need, source)
    if not (graph := snapshot.frames_at([(run, time)])[0]):
        raise _no_run(video, time, need, source)
    return run, graph


def answer_from(answer: Answer, run: Run, graph: SceneGraph, find: Callable[[Frame], Any]) -> Frame:
    """The evidence is whatever find leaves marked as used in the frame."""
    frame = Frame(graph)
    answer.run, answer.source, answer.time = run.id, run.source, graph.time
    if graph.hidden:
        answer.caveats.append(_HIDDEN[graph.hidden])
    try:
        answer.answer = find(frame)
    except Ambiguous as ambiguity:
        frame.used_objects, frame.used_edges = ambiguity.candidates, []
        raise
    finally:
        _add_evidence(answer, frame, run)
    answer.text = in_words(answer.answer)
    return frame


def check_covered(answer: Answer, video: Video, run: Run, need: Need, source: str | None, negated: bool) -> None:
    """A run that did not look for something can say only that it is there."""
    if not run.meets(need) and answer.answer is not (not negated):
        raise _no_run(video, answer.time or 0.0, need, source)
    if run.is_model and (answer.answer is True if negated else answer.answer in (False, [])):
        answer.caveats.append(NOT_ABSENT)


def _phase(answer: Answer, video: Video, time: float) -> None:
    phase = next((phase for phase in video.phases if phase.start <= time < phase.end), None)
    if phase is None:
        raise NoAnswer("not_processed", f"No imported phase of {video.id} covers {format_time(time)}.")
    answer.answer, answer.text, answer.confidence = phase.name, phase.name, 1.0
    answer.evidence.intervals = [{"video": video.id, "source": PHASES_SOURCE, "start": phase.start, "end": phase.end}]


def _certainty(snapshot: Snapshot, answer: Answer, name: str, video: Video, time: float, source: str | None) -> None:
    answer_frame(snapshot, answer, template_named("is_visible"), {"object": name}, video, time, source)
    if not answer.answer:
        raise NoAnswer("cannot_answer", f"The {answer.source} run shows no {name} in this frame.")
    answer.answer = max(item["score"] for item in answer.evidence.objects)
    origin = "the model's score" if answer.source == MODEL else f"it is in the {answer.source} labels"
    answer.text = f"{in_words(answer.answer)}: {origin}"


def _no_run(video: Video, time: float, need: Need, source: str | None) -> NoAnswer:
    there = [run for run in video.runs_from(source) if run.spans_time(time)]
    if not there:
        by = f" by {source}" if source else ""
        return NoAnswer("not_processed", f"{video.id} was not processed or labelled{by} at {format_time(time)}.")
    return NoAnswer("cannot_answer", f"{video.id}: {why_no_run(Video(video.id, runs=there), need, source)}.")


def _add_evidence(answer: Answer, frame: Frame, run: Run) -> None:
    edges = list(dict.fromkeys(frame.used_edges))
    frame.ends(edges)
    objects = [(i, frame.graph.objects[i]) for i in members(frame.used_objects)]
    answer.evidence.objects = [
        {"id": i, "name": o.name, "box": o.box and list(o.box), "location": o.location, "score": o.score}
        for i, o in objects
    ]
    answer.evidence.relations = [edge._asdict() for edge in edges]
    scores = [item.score for _, item in objects] + [edge.score for edge in edges]
    is_silence = run.is_model and (not scores or answer.answer in (False, []))
    answer.confidence = min([*scores, NO_EVIDENCE if is_silence else 1.0])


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
