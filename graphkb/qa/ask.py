"""Asking a question, or running a template by its id."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from graphkb import vocabulary
from graphkb.analysis.cohort import with_phases_for
from graphkb.analysis.counting import MixedProcedures
from graphkb.errors import InputError
from graphkb.qa.answer import Answer, NoAnswer
from graphkb.qa.answering import cohort_programs, operation_programs
from graphkb.qa.answering.context import Context
from graphkb.qa.answering.frame_answers import answer_frame
from graphkb.qa.generation import ssg_questions
from graphkb.qa.language.declining import decline, did_you_mean, near_names, ruled_out
from graphkb.qa.language.lexicon import Lexicon, lexicon_with
from graphkb.qa.language.named_video import take_video
from graphkb.qa.language.parsing import check_length, parse
from graphkb.qa.language.reading import complete, understood
from graphkb.qa.language.templates import Template, template_named
from graphkb.qa.learned import free_form, matching, pointing
from graphkb.qa.learned.engine import FRAME, LEAST_CONFIDENCE, Engine
from graphkb.records import Video, picked
from graphkb.store.snapshot import Snapshot
from graphkb.times import parse_time

ENGINES = ("auto", "template", "gnn")
WORDINGS = ("english", "ssg-vqa")


class _Place(NamedTuple):
    video: str | None  # the one on screen
    named: str | None  # the one in the question
    time: float | None
    source: str | None
    procedure: str | None


def ask(
    snapshot: Snapshot,
    question: str,
    video: str | None = None,
    time: float | str | None = None,
    engine: str = "auto",
    source: str | None = None,
    wording: str = "english",
    learned: Callable[[], Engine] | None = None,
    procedure: str | None = None,
) -> Answer:
    """A video or time that the question names overrides the arguments. learned gives the engine when it is needed."""
    check_length(question)
    engine = vocabulary.check_known(engine.lower(), ENGINES, "engine")
    snapshot.check_source(source)
    source = picked(source)
    if vocabulary.check_known(wording, WORDINGS, "wording") == "ssg-vqa":
        question = ssg_questions.in_our_words(question)
    question, named = take_video(snapshot, question)
    asked_source, source = source, _source_for(snapshot, video, named, source)
    place, lexicon = (
        _Place(video, named, None if time is None else parse_time(time), source, procedure),
        lexicon_of(snapshot),
    )
    parsed = parse(question, lexicon, time is not None)
    if parsed.template and engine != "gnn":
        answer = _run(
            snapshot, parsed.template, parsed.slots, place if parsed.time is None else place._replace(time=parsed.time)
        )
    elif reason := None if parsed.template else ruled_out(question):
        return Answer(engine=engine.replace("auto", "template")).refuse("cannot_answer", reason)
    elif engine == "template" or not learned:
        return decline(Answer(), parsed.tokens, lexicon)
    else:
        try:
            loaded = learned()
        except InputError as error:
            if engine == "gnn":
                raise
            answer = decline(Answer(), parsed.tokens, lexicon)
            return answer.refuse(answer.status, f"{answer.reason} {error}")
        answer = _ask_freely(snapshot, loaded, question, place, lexicon)
    if answer.source == ssg_questions.SOURCE and wording == "english" and " within " in question.lower():
        # A question that finds nothing where it says that something is, on their graph, is one of theirs.
        if answer.answer == [] and ssg_questions.presupposes(question):
            answer = ask(snapshot, question, named or video, time, engine, source, "ssg-vqa", learned, procedure)
            answer.caveats.append("Nothing fits 'within' in English, so it was read as in SSG-VQA: 'containing'.")
        else:
            answer.caveats.append("'Within' was read as English. For SSG-VQA's own questions, use its wording.")
    if source != asked_source:
        answer.caveats.append(f"{named} has no {asked_source} run, so its own sources were used.")
    if parsed.tokens[-1:] == ["csv"] and answer.rows:
        answer.text = answer.to_csv().rstrip()
    return answer


def run_template(
    snapshot: Snapshot,
    template_id: str,
    slots: Mapping[str, Any],
    video: str | None = None,
    time: float | str | None = None,
    source: str | None = None,
    procedure: str | None = None,
) -> Answer:
    template = template_named(template_id)
    if not isinstance(slots, Mapping):
        raise InputError("Slots are an object of names and texts.")
    snapshot.check_source(source)
    source = picked(source)
    place = _Place(video, None, None if time is None else parse_time(time), source, procedure)
    return _run(snapshot, template, template.fill(slots, lexicon_of(snapshot)), place)


def _source_for(snapshot: Snapshot, video: str | None, named: str | None, source: str | None) -> str | None:
    """A source that was chosen for one video does not bind another, named in the question, that lacks it."""
    other = snapshot.find_video(named) if video and named else None
    if not other or other is snapshot.find_video(video or ""):
        return source
    return source if source in {*other.phase_sources, *(run.source for run in other.runs)} else None


def _run(snapshot: Snapshot, template: Template, slots: dict[str, Any], place: _Place) -> Answer:
    arguments = complete(template, slots)
    answer = Answer(template=template.id, understood=understood(template, slots, arguments))
    try:
        if template.scope == "frame":
            answer_frame(snapshot, answer, template, slots, *_moment(snapshot, answer, place), place.source)
        else:
            # The video on screen does not narrow a cohort question, but one named in it does.
            video = _video(snapshot, answer, place) if template.scope == "operation" or place.named else None
            name, *fixed = template.program
            program = getattr(cohort_programs if template.scope == "cohort" else operation_programs, name)
            program(Context(snapshot, answer, video, place.source, place.procedure), *fixed, **arguments)
    except NoAnswer as refusal:
        return answer.refuse(refusal.status, refusal.reason)
    except MixedProcedures as mixed:
        return answer.refuse("ambiguous", str(mixed))
    if template.caveat:
        answer.caveats.insert(0, template.caveat)
    return answer


def _ask_freely(snapshot: Snapshot, engine: Engine, question: str, place: _Place, lexicon: Lexicon) -> Answer:
    question, moment = free_form.take_time(question)
    place = place if moment is None else place._replace(time=moment)
    (reading,) = engine.read([question], place.time is not None, lexicon)
    answer = Answer(engine="gnn")
    if reason := free_form.objection(reading):
        answer.suggestions = near_names([unit.text for unit in reading.with_role("foreign")], lexicon)
        return answer.refuse("cannot_answer", reason + did_you_mean(answer.suggestions))
    if reading.route == FRAME:
        answer.understood = pointing.understood(reading)
        try:
            free_form.answer_frame(snapshot, answer, engine, reading, *_moment(snapshot, answer, place), place.source)
        except NoAnswer as refusal:
            answer.refuse(refusal.status, refusal.reason)
        return answer
    matched = matching.match(reading) if reading.confidence >= LEAST_CONFIDENCE else None
    if not matched or (moment is not None and matched[0].scope != "frame"):
        return replace(answer, engine="matcher").refuse("cannot_answer", free_form.UNSURE)
    answer = _run(snapshot, *matched, place)
    return replace(answer, engine="matcher", confidence=round(answer.confidence * reading.confidence, 4))


def _moment(snapshot: Snapshot, answer: Answer, place: _Place) -> tuple[Video, float]:
    video = _video(snapshot, answer, place)
    if place.time is None:
        raise NoAnswer("cannot_answer", "This is about one frame. Say which, such as 'at 14:32'.")
    answer.time = place.time
    return video, place.time


def _video(snapshot: Snapshot, answer: Answer, place: _Place) -> Video:
    name = place.named or place.video
    if name is not None or len(snapshot.videos) == 1:
        video = snapshot.videos[0] if name is None else snapshot.video(name)
        answer.video = video.id
        return with_phases_for(video, place.source)
    if not snapshot.videos:
        raise NoAnswer("not_processed", "The store has no videos. Add one with `graphkb ingest`.")
    raise NoAnswer("ambiguous", f"This is about one video. Say which, such as 'in {snapshot.videos[0].id}'.")


def lexicon_of(snapshot: Snapshot) -> Lexicon:
    """With any names that users' own labels or models brought."""
    catalogue = snapshot.catalogue
    extra = frozenset(catalogue.object_names - vocabulary.OBJECTS.keys())
    instruments = extra & {name for run in catalogue.runs for name in run.instruments} if extra else extra
    return lexicon_with(instruments, extra - instruments, frozenset(catalogue.verbs - vocabulary.VERBS.keys()))
