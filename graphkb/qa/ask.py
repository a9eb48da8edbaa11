"""Asking a question, or running a template by its id."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache
from typing import Any

from graphkb.analysis.cohort import ALL_PROCEDURES
from graphkb.analysis.counting import MixedProcedures
from graphkb.errors import InputError
from graphkb.names import check_known
from graphkb.qa.answer import Answer, NoAnswer
from graphkb.qa.answering import cohort_programs, operation_programs
from graphkb.qa.answering.context import Context
from graphkb.qa.answering.frame_answers import answer_frame
from graphkb.qa.generation import ssg_questions
from graphkb.qa.language.declining import decline, did_you_mean, near_names, ruled_out
from graphkb.qa.language.lexicon import Lexicon
from graphkb.qa.language.named_procedure import names_a_procedure, take_procedure
from graphkb.qa.language.named_video import take_video
from graphkb.qa.language.parsing import Parse, check_length, is_fixed, parse
from graphkb.qa.language.reading import complete, understood
from graphkb.qa.language.templates import Template, template_named
from graphkb.qa.learned import free_form, matching, pointing
from graphkb.qa.learned.engine import DECLINED, FRAME, LEAST_CONFIDENCE, Engine, Reading
from graphkb.qa.setting import Setting, lexicon_of
from graphkb.records import picked
from graphkb.store.snapshot import Snapshot
from graphkb.times import parse_time

ENGINES = ("auto", "template", "gnn")
WORDINGS = ("english", "ssg-vqa")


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
    """A video, time or procedure in the question overrides the arguments. learned gives the engine when needed."""
    check_length(question)
    engine = check_known(engine.lower(), ENGINES, "engine")
    snapshot.check_source(source)
    source = picked(source)
    if check_known(wording, WORDINGS, "wording") == "ssg-vqa":
        question = ssg_questions.in_our_words(question)
    asked = question
    question, named = take_video(snapshot, question)
    question, named_procedure = take_procedure(snapshot.catalogue, question)
    asked_source, source = source, _source_for(snapshot, video, named, source)
    moment = None if time is None else parse_time(time)
    setting = Setting(snapshot, video, moment, source, named_procedure or procedure, named, bool(named_procedure))
    parsed, lexicon = _parse(setting, question)
    if parsed.template and engine != "gnn":
        setting.time = moment if parsed.time is None else parsed.time
        answer = _run(setting, parsed.template, parsed.slots, lexicon)
    elif reason := None if parsed.template else ruled_out(question, lexicon):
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
        answer = _ask_freely(setting, loaded, question)
    if source != asked_source:
        answer.caveats.append(f"{named} has no {asked_source} run, so its own sources were used.")
    if answer.source == ssg_questions.SOURCE and wording == "english" and " within " in question.lower():
        # A question that finds nothing where it says that something is, on their graph, is one of theirs.
        if answer.answer == [] and ssg_questions.presupposes(question):
            answer = ask(snapshot, asked, video, time, engine, asked_source, "ssg-vqa", learned, procedure)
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
    procedure: str | None = None,
) -> Answer:
    template = template_named(template_id)
    if not isinstance(slots, Mapping):
        raise InputError("Slots are an object of names and texts.")
    snapshot.check_source(source)
    setting = Setting(snapshot, video, None if time is None else parse_time(time), picked(source), procedure)
    lexicon = setting.cohort_lexicon if template.scope == "cohort" else setting.video_lexicon
    return _run(setting, template, template.fill(slots, lexicon), lexicon)


def _parse(setting: Setting, question: str) -> tuple[Parse, Lexicon]:
    """Which names hold depends on what the question is about, which only parsing tells."""
    parsed = cache(lambda lexicon: parse(question, lexicon, setting.time is not None and not setting.names_procedure))
    own = setting.cohort_lexicon if setting.names_procedure else setting.video_lexicon
    if (template := parsed(own).template) and template.scope != "cohort":
        return parsed(own), own
    if (template := parsed(setting.cohort_lexicon).template) and template.scope == "cohort":
        return parsed(setting.cohort_lexicon), setting.cohort_lexicon
    if setting.video and not parsed(own).template:
        # A verb or a phase that only other cases of its procedure have can still be absent from this one.
        wider = setting.lexicon_of_procedure(setting.video.procedure)
        if (template := parsed(wider).template) and (template.scope != "cohort" or setting.named_video):
            return parsed(wider), wider
    return parsed(own)._replace(template=None), own


def _source_for(snapshot: Snapshot, video: str | None, named: str | None, source: str | None) -> str | None:
    """A source that was chosen for one video does not bind another, named in the question, that lacks it."""
    other = snapshot.find_video(named) if video and named else None
    if not other or other is snapshot.find_video(video or ""):
        return source
    return source if source in {*other.phase_sources, *(run.source for run in other.runs)} else None


def _run(setting: Setting, template: Template, slots: dict[str, Any], lexicon: Lexicon) -> Answer:
    vocabulary = lexicon.vocabulary
    arguments = complete(template, slots, vocabulary)
    answer = Answer(template=template.id, understood=understood(template, slots, arguments, vocabulary))
    try:
        if (verb := template.implies.get("verb")) and verb not in vocabulary.verbs:
            raise NoAnswer("cannot_answer", f"This counts the verb '{verb}', which is not in the vocabulary.")
        if template.scope == "frame":
            video, time = setting.moment_for(answer)
            answer_frame(setting.snapshot, answer, template, slots, video, time, setting.source, vocabulary)
        else:
            name, *fixed = template.program
            context = _context(setting, answer, template, lexicon)
            programs = cohort_programs if template.scope == "cohort" else operation_programs
            getattr(programs, name)(context, *fixed, **arguments)
            context.name_sources()
    except NoAnswer as refusal:
        return answer.refuse(refusal.status, refusal.reason)
    except MixedProcedures as mixed:
        how = f"In a question, add 'in {mixed.procedures[0]} cases' or 'across all procedures'."
        return answer.refuse("ambiguous", f"{mixed} {how}")
    if template.caveat:
        answer.caveats.insert(0, template.caveat)
    return answer


def _context(setting: Setting, answer: Answer, template: Template, lexicon: Lexicon) -> Context:
    """The video on screen narrows a cohort question only to its procedure, but one named in it narrows it to itself."""
    if template.scope == "operation" or setting.named_video:
        video = setting.video_for(answer, template.id == "similar_cases")
        return Context(setting.snapshot, answer, video, setting.source, lexicon)
    # Jobs are no figure, and a video that failed has no procedure.
    implied = None if template.program[0] == "unfinished" else setting.implied_procedure
    if implied:
        answer.caveats.append(
            f"Only {implied} cases count, as that is the procedure of {setting.on_screen}. "
            "Add 'across all procedures' to pool them."
        )
    if procedure := setting.procedure or implied:
        within = "across all procedures" if procedure == ALL_PROCEDURES else f"in {procedure} cases"
        answer.understood = f"{answer.understood} ({within})"
    return Context(setting.snapshot, answer, None, setting.source, lexicon, procedure)


def _ask_freely(setting: Setting, engine: Engine, question: str) -> Answer:
    question, moment = free_form.take_time(question)
    setting.time = setting.time if moment is None else moment
    reading = _read(setting, engine, question)
    answer, lexicon = Answer(engine="gnn"), reading.lexicon
    if reason := _name_from_elsewhere(setting, question, reading):
        return answer.refuse("cannot_answer", reason)
    if reason := free_form.objection(reading):
        answer.suggestions = near_names([unit.text for unit in reading.with_role("foreign")], lexicon)
        return answer.refuse("cannot_answer", reason + did_you_mean(answer.suggestions))
    if reading.route == FRAME:
        answer.understood = pointing.understood(reading)
        try:
            free_form.answer_frame(
                setting.snapshot, answer, engine, reading, *setting.moment_for(answer), setting.source
            )
        except NoAnswer as refusal:
            answer.refuse(refusal.status, refusal.reason)
        return answer
    answer.engine = "matcher"
    matched = matching.match(reading) if reading.confidence >= LEAST_CONFIDENCE else None
    if not matched or (moment is not None and matched[0].scope != "frame"):
        return answer.refuse("cannot_answer", free_form.UNSURE)
    if matched[0].scope == "cohort" and names_a_procedure(setting.snapshot.catalogue, question):
        return answer.refuse("ambiguous", "Name one procedure, as 'in ... cases', or say 'across all procedures'.")
    answer = _run(setting, *matched, lexicon)
    return replace(answer, engine="matcher", confidence=round(answer.confidence * reading.confidence, 4))


def _read(setting: Setting, engine: Engine, question: str) -> Reading:
    lexicons = dict.fromkeys((setting.video_lexicon, setting.cohort_lexicon))
    readings = [engine.read([question], setting.time is not None, lexicon)[0] for lexicon in lexicons]
    routes = {reading.route for reading in readings} - {FRAME, *DECLINED}
    is_cohort = setting.names_procedure or any(template_named(route).scope == "cohort" for route in routes)
    return readings[-1 if is_cohort else 0]


def _name_from_elsewhere(setting: Setting, question: str, reading: Reading) -> str | None:
    """A model might skim over another procedure's class, or take a part of its name for one of this procedure."""
    everything = lexicon_of(setting.snapshot)
    known = {unit.value for unit in reading.units} | {
        token[2:] for unit in reading.units if unit.kind for token in everything.tokens(unit.typed)
    }
    for plain, names in everything.read(question) if everything is not reading.lexicon else ():
        if names and names[0][0] in "IA" and names[0][2:] not in known and not is_fixed(plain):
            return f"'{names[0][2:]}' is not in the vocabulary here. Name a video or a procedure that has it."
    return None
