"""Asking a question, or running a template by its id."""

import re
from collections.abc import Mapping
from typing import Any

from graphkb import vocabulary
from graphkb.errors import InputError
from graphkb.qa import cohort_programs, operation_programs, ssg_questions
from graphkb.qa.answer import Answer, NoAnswer
from graphkb.qa.context import Context
from graphkb.qa.declining import decline
from graphkb.qa.frame_answers import answer_frame
from graphkb.qa.lexicon import Lexicon, lexicon_with
from graphkb.qa.parsing import check_length, parse
from graphkb.qa.reading import complete, understood
from graphkb.qa.templates import Template, template_named
from graphkb.records import Video
from graphkb.store.snapshot import Snapshot
from graphkb.times import parse_time

ENGINES = ("auto", "template", "gnn")
WORDINGS = ("english", "ssg-vqa")
_NAMED_VIDEO = re.compile(r"\b(?:in|of|for|from|during) +(?:the +)?(?:(video|case|operation) +)?([^\s,;?!]+)", re.I)


def ask(
    snapshot: Snapshot,
    question: str,
    video: str | None = None,
    time: float | str | None = None,
    engine: str = "auto",
    source: str | None = None,
    wording: str = "english",
) -> Answer:
    """A video or time that the question names overrides the arguments."""
    check_length(question)
    if vocabulary.check_known(engine.lower(), ENGINES, "engine") == "gnn":
        raise InputError("This version has no GNN engine. Use auto or template.")
    if vocabulary.check_known(wording, WORDINGS, "wording") == "ssg-vqa":
        question = ssg_questions.in_our_words(question)
    question, named = _take_video(snapshot, question)
    lexicon = _lexicon(snapshot)
    parsed = parse(question, lexicon, time is not None)
    if parsed.template is None:
        return decline(Answer(), question, parsed.tokens, lexicon)
    time = time if parsed.time is None else parsed.time
    # The video on screen does not narrow a cohort question, but one named in it does.
    video = named or (None if parsed.template.scope == "cohort" else video)
    answer = _run(snapshot, parsed.template, parsed.slots, video, time, source)
    if answer.source == ssg_questions.SOURCE and wording == "english" and " within " in question.lower():
        # A question that finds nothing where it says that something is, on their graph, is one of theirs.
        if answer.answer == [] and ssg_questions.presupposes(question):
            answer = ask(snapshot, question, video, time, engine, source, "ssg-vqa")
            answer.caveats.append("Nothing fits 'within' in English, so it was read as in SSG-VQA: 'containing'.")
        else:
            answer.caveats.append("'Within' was read as English. For SSG-VQA's own questions, use its wording.")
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
) -> Answer:
    template = template_named(template_id)
    if not isinstance(slots, Mapping):
        raise InputError("Slots are an object of names and texts.")
    video = None if template.scope == "cohort" else video
    return _run(snapshot, template, template.fill(slots, _lexicon(snapshot)), video, time, source)


def _run(
    snapshot: Snapshot,
    template: Template,
    slots: dict[str, Any],
    video_id: str | None,
    time: float | str | None,
    source: str | None,
) -> Answer:
    snapshot.check_source(source)
    seconds = None if time is None else parse_time(time)
    arguments = complete(template, slots)
    answer = Answer(template=template.id, understood=understood(template, slots, arguments))
    try:
        if template.scope == "cohort" and video_id is None:
            video = None
        else:
            video = _video(snapshot, video_id)
            answer.video = video.id
        if template.scope != "frame":
            name, *fixed = template.program
            program = getattr(cohort_programs if template.scope == "cohort" else operation_programs, name)
            program(Context(snapshot, answer, video, source), *fixed, **arguments)
        elif video and seconds is not None:
            answer_frame(snapshot, answer, template, slots, video, seconds, source)
        else:
            raise NoAnswer("cannot_answer", "This is about one frame. Say which, such as 'at 14:32'.")
    except NoAnswer as refusal:
        return answer.refuse(refusal.status, refusal.reason)
    if template.caveat:
        answer.caveats.insert(0, template.caveat)
    return answer


def _take_video(snapshot: Snapshot, question: str) -> tuple[str, str | None]:
    """Lift "in VID12" or "of case 7" out of a question. A bare word must hold a digit to count as an id."""
    for match in _NAMED_VIDEO.finditer(question):
        noun, word = match[1], match[2].rstrip(".:")
        looks_like_an_id = re.search(r"\d", word) and re.search(r"[^\W\d]", word)
        candidates = [word, f"vid{word}"] if noun else [word] if looks_like_an_id else []
        found = next(
            filter(None, (snapshot.find_video(name) for name in candidates if name.isprintable() and name)), None
        )
        if found or (candidates and re.fullmatch(r"(vid(eo)?)\d+" if not noun else r".*\d.*", word, re.I)):
            return f"{question[: match.start()]} {question[match.end() :]}", found.id if found else word
    return question, None


def _video(snapshot: Snapshot, video_id: str | None) -> Video:
    if video_id is not None:
        return snapshot.video(video_id)
    if len(snapshot.videos) == 1:
        return snapshot.videos[0]
    if not snapshot.videos:
        raise NoAnswer("not_processed", "The store has no videos. Add one with `graphkb ingest`.")
    raise NoAnswer("ambiguous", f"This is about one video. Say which, such as 'in {snapshot.videos[0].id}'.")


def _lexicon(snapshot: Snapshot) -> Lexicon:
    """With any names that users' own labels or models brought."""
    catalogue = snapshot.catalogue
    extra = frozenset(catalogue.object_names - vocabulary.OBJECTS.keys())
    instruments = extra & {name for run in catalogue.runs for name in run.instruments} if extra else extra
    return lexicon_with(instruments, extra - instruments, frozenset(catalogue.verbs - vocabulary.VERBS.keys()))
