"""The programs of the templates about one operation. Each takes its template's slots by name."""

from itertools import pairwise
from math import inf

from graphkb import intervals
from graphkb.analysis.activity import Activity
from graphkb.analysis.cohort import Case, Cohort, Moment, choose_runs, read_keys
from graphkb.analysis.order import order_in_time
from graphkb.analysis.statistics import PHASES_SOURCE
from graphkb.intervals import TOUCHING, Interval
from graphkb.qa.answer import NOT_ABSENT, NoAnswer, in_words
from graphkb.qa.answering.context import Context, as_duration, as_span
from graphkb.qa.language.terms import activity_of, phases_of, verb_done_to
from graphkb.records import Need
from graphkb.store.episodes import of_out_of_body, of_phases
from graphkb.times import format_time

_SIMILAR_CASES = 5


def first(context: Context, activity: Activity) -> None:
    case, times = _occurrences(context, activity, must_occur=True)
    context.show(_until_first(context, case, activity, times).moments(times[:1]))
    context.reply(times[0][0], format_time(times[0][0]))


def last(context: Context, activity: Activity) -> None:
    """The time of the last frame that shows it, so that seeking there finds it."""
    case, times = _occurrences(context, activity, must_occur=True)
    (frame,) = context.snapshot.frames_at([(case.run, times[-1][1] - TOUCHING)])
    time = max(frame.time, times[-1][0]) if frame else times[-1][1]
    case = context.narrow(case, activity.need, [(time, inf)])
    context.show(case.moments(times[-1:]))
    context.reply(time, format_time(time))


def duration(context: Context, activity: Activity, phase: str | None = None) -> None:
    case, times = _occurrences(context, activity, phase)
    context.show(case.moments(times))
    context.reply(intervals.total(times), as_duration(intervals.total(times)))


def episodes(context: Context, activity: Activity, phase: str | None = None) -> None:
    case, times = _occurrences(context, activity, phase)
    context.show(case.moments(times))
    context.reply(len(times))


def list_episodes(context: Context, activity: Activity, seconds: float = 0, phase: str | None = None) -> None:
    case, times = _occurrences(context, activity, phase)
    times = [(start, end) for start, end in times if end - start > seconds + TOUCHING]
    if activity.target and not activity.verbs:
        context.caveat("This means acting on it: contact cannot be seen in a scene graph.")
    context.show(case.moments(times))
    _reply_times(context, times)


def was_used(context: Context, activity: Activity, phase: str | None = None) -> None:
    case, times = _occurrences(context, activity, phase)
    if not times and not case.video.is_spanned_by(case.run.seconds):
        raise _never(case, activity)
    if times and case.score == 1 and not phase:  # the model's silence elsewhere cannot undo a label
        context.answer.confidence = 1.0
    context.show(case.moments(times))
    context.reply(
        bool(times), f"yes, between {as_span(times[0][0], times[-1][1]).replace('-', ' and ')}" if times else "no"
    )


def instruments_used(context: Context, phase: str | None = None) -> None:
    case = _each_instrument(context)
    case, window = _during(context, case, Activity(), phase) if phase else (case, case.run.spans)
    used = {name: intervals.intersect(times, window) for (name,), times in zip(case.keys, case.times, strict=True)}
    names = sorted((name for name in used if used[name]), key=lambda name: used[name][0])
    context.answer.rows = [
        {"instrument": n, "first": used[n][0][0], "seconds": intervals.total(used[n])} for n in names
    ]
    context.show(case.moments(used[name][0] for name in names))
    context.reply(names)


def phase_duration(context: Context, phase: str) -> None:
    seconds = intervals.total(_shown_phase(context, phase))
    context.reply(seconds, as_duration(seconds))


def phase_start(context: Context, phase: str) -> None:
    if not (times := _shown_phase(context, phase)):
        if context.video and not context.video.is_spanned_by(intervals.total(context.video.phase_time())):
            raise NoAnswer("not_processed", f"The labelled part of this operation has no {phase} phase.")
        raise NoAnswer("cannot_answer", f"This operation has no {phase} phase.")
    context.reply(times[0][0], format_time(times[0][0]))


def list_phases(context: Context) -> None:
    _shown_phase(context, None)
    phases = context.video.phases if context.video else []
    context.answer.rows = [phase._asdict() for phase in phases]
    context.reply(list(dict.fromkeys(phase.name for phase in phases)))


def video_length(context: Context) -> None:
    video = context.video
    if not video or not video.duration:
        raise NoAnswer("not_processed", "This video has no media, labels or phases yet.")
    if not video.parts:
        context.caveat("It has no media attached, so this is where its labels end.")
    context.answer.confidence, context.answer.source = 1.0, "media" if video.parts else "labels"
    context.reply(video.duration, as_duration(video.duration))


def out_of_body(context: Context, as_total: bool = False) -> None:
    video, answer = context.video, context.answer
    assert video
    if (times := video.out_of_body) is None:
        raise NoAnswer(
            "not_processed",
            f"{video.id} has no out-of-body intervals. They come from `graphkb import out-of-body` only.",
        )
    answer.source, answer.confidence = "out-of-body", 1.0
    answer.evidence.cite(of_out_of_body(video.id))
    context.show(Moment(video.id, answer.source, *time) for time in times)
    if as_total:
        return context.reply(intervals.total(times), as_duration(intervals.total(times)))
    _reply_times(context, times)


def window_before(context: Context, seconds: float, activity: Activity) -> None:
    case, times = _occurrences(context, activity, must_occur=True)
    window = (max(0.0, times[0][0] - seconds), times[0][0])
    context.show(_until_first(context, case, activity, times).moments([window]))
    context.reply(list(window), as_span(*window))


def order(context: Context, activity: Activity, other_activity: Activity) -> None:
    ordered, excluded = order_in_time(
        context.snapshot, activity, other_activity, cohort=context.cohort, include_partial=True
    )
    case = context.only([item.case for item in ordered], excluded)
    for each, times in zip((activity, other_activity), case.times, strict=True):
        if not times:
            raise _never(case, each)
        context.show(case.moments(times[:1]))
    starts = " and ".join(format_time(times[0][0]) for times in case.times)
    context.caveat("This compares the first time that each happened.")
    context.reply(ordered[0].holds, f"{in_words(ordered[0].holds)}: they first happen at {starts}")


def verb_order(context: Context, target: str, verb: str, other_verb: str) -> None:
    order(context, *(activity_of(context.vocabulary, None, each, target) for each in (verb, other_verb)))


def which_first(context: Context, appears: bool = False, *, object: str, other_object: str, verb: str = "") -> None:
    names, vocabulary = (object, other_object), context.vocabulary
    if not verb and not appears and (verb := verb_done_to(vocabulary, names) or ""):
        context.caveat(f"Taken to mean: which was {vocabulary.verb_form(verb, 'ed')} first?")
    activities = [
        activity_of(vocabulary, None, verb, name) if verb else activity_of(vocabulary, name, None, None)
        for name in names
    ]
    case = context.case(*activities)
    starts = {name: times[0] for name, times in zip(names, case.times, strict=True) if times}
    if not starts:
        raise _never(case, activities[0])
    for activity, times in zip(activities, case.times, strict=True):
        if not times:
            context.caveat(_never(case, activity).reason)
    earliest = [name for name in starts if starts[name][0] == min(starts.values())[0]]
    context.show(case.moments(starts.values()))
    context.reply(earliest[0] if len(earliest) == 1 else earliest)


def instrument_changes(context: Context) -> None:
    case = _each_instrument(context)
    left_out = [name for name, term in context.vocabulary.instruments.items() if term.stays or not term.acts]
    if left_out:
        context.caveat(f"These are left out: {in_words(left_out)}.")
    entries = sorted(
        (time, name)
        for (name,), times in zip(case.keys, case.times, strict=True)
        if name not in left_out
        for time in times
    )
    changes = [(time, old, new) for (_, old), (time, new) in pairwise(entries) if old != new]
    context.answer.rows = [{"time": time[0], "from": old, "to": new} for time, old, new in changes]
    context.show(case.moments(time for time, _, _ in changes))
    context.reply(len(changes))


def between(context: Context, start: float, end: float) -> None:
    if end <= start:
        raise NoAnswer("cannot_answer", "The second time must come after the first.")
    case, window = context.case(Activity(acting=True)), [(float(start), float(end))]
    observed = intervals.total(intervals.intersect(case.run.spans, window))
    if not observed:
        raise NoAnswer(
            "not_processed", f"The {case.run.source} run of {case.video.id} does not span {as_span(start, end)}."
        )
    if observed < end - start - TOUCHING:
        context.caveat(f"Only {as_duration(observed)} of that time was labelled or processed.")
    case.keys = [[key] for key in case.keys[0]]
    read_keys(context.snapshot, [case])
    context.record([case])
    case = context.narrow(case, Need.of("actions"), window)
    found = sorted(
        (time, key)
        for (key,), times in zip(case.keys, case.times, strict=True)
        for time in intervals.intersect(times, window)
    )
    context.answer.rows = [{"start": time[0], "end": time[1], "action": key} for time, key in found]
    context.show(case.moments(time for time, _ in found))
    context.reply(
        list(dict.fromkeys(key for _, key in found)),
        "; ".join(dict.fromkeys(key.replace(",", " ") for _, key in found)),
    )


def longest_without(context: Context, acting: bool = False) -> None:
    case = context.case(Activity(acting=acting))
    gaps = intervals.subtract(case.run.spans, case.times[0])
    if not gaps:
        return context.reply(0.0, "0 s")
    start, end = max(gaps, key=lambda gap: round(gap[1] - gap[0], 6))
    context.show(case.moments([(start, end)]))
    context.reply(round(end - start, 6), f"{as_duration(end - start)}, at {as_span(start, end)}")


def similar_cases(context: Context) -> None:
    """By the overlap of two cases' shares of action time, from 0 to 1."""
    own = context.case(Activity(acting=True))
    everyone = Cohort(source=context.source, procedure=own.video.procedure)
    others = context.whole(*choose_runs(context.snapshot, everyone, Need.of("actions")), everyone)
    cases = [own, *(case for case in others if case.video.id != own.video.id)]
    for case in cases:
        case.keys = [[key] for key in Activity(acting=True).keys(case.run)]
    read_keys(context.snapshot, cases)
    context.record(cases)
    shares = {}
    for case in cases:
        seconds = {key: intervals.total(times) for (key,), times in zip(case.keys, case.times, strict=True)}
        total = sum(seconds.values())
        shares[case.video.id] = {key: value / total for key, value in seconds.items() if total}
    if not (wanted := shares.pop(own.video.id)):
        raise _never(own, Activity(acting=True))
    overlaps = {
        name: sum(min(share, wanted.get(key, 0)) for key, share in theirs.items()) for name, theirs in shares.items()
    }
    alike = sorted(filter(overlaps.get, overlaps), key=lambda name: -overlaps[name])[:_SIMILAR_CASES]
    sources = {case.video.id: case.run.source for case in cases}
    context.answer.rows = [
        {"video": name, "overlap": round(overlaps[name], 4), "source": sources[name]} for name in alike
    ]
    context.reply(alike, in_words([f"{name} ({overlaps[name]:.2f})" for name in alike]))


def _reply_times(context: Context, times: list[Interval]) -> None:
    context.answer.rows = [{"start": start, "end": end, "seconds": round(end - start, 6)} for start, end in times]
    context.reply([list(time) for time in times], in_words([as_span(*time) for time in times]))


def _each_instrument(context: Context) -> Case:
    case = context.case(Activity())
    case.keys = [[name] for name in case.run.instruments]
    read_keys(context.snapshot, [case])
    context.record([case])
    return case


def _occurrences(
    context: Context, activity: Activity, phase: str | None = None, must_occur: bool = False
) -> tuple[Case, list[Interval]]:
    video = context.video
    assert video
    is_container = not activity.is_action and activity.subject in context.vocabulary.containers
    if is_container and not video.run_for(activity.need, context.source):
        # Triplet labels have no container among their instruments, but they show one whenever it is handled.
        handled = Activity(target=activity.subject)
        run = video.run_for(Need.of("actions"), context.source)
        if run and handled.keys(run):
            context.caveat(f"These labels show the {activity.subject} only while an instrument acts on it.")
            activity = handled
    case = context.case(activity)
    times = case.times[0]
    if phase:
        case, window = _during(context, case, activity, phase)
        times = intervals.intersect(times, window)
    if not times and must_occur:
        raise _never(case, activity)
    if not times and case.run.is_model:
        context.caveat(NOT_ABSENT)
    return case, times


def _during(context: Context, case: Case, activity: Activity, phase: str) -> tuple[Case, list[Interval]]:
    window = _phase_time(context, phase)
    if not intervals.intersect(window, case.run.spans):
        raise NoAnswer("not_processed", f"The {case.run.source} run of {case.video.id} spans none of {phase}.")
    narrowed = context.narrow(case, activity.need, window)
    context.rest_on_phases([case.video], phases_of(context.vocabulary, phase))
    return narrowed, window


def _until_first(context: Context, case: Case, activity: Activity, times: list[Interval]) -> Case:
    """What comes after the first second of it has no bearing on when it starts."""
    start, end = times[0]
    return context.narrow(case, activity.need, [(0.0, min(end, start + 1))])


def _never(case: Case, activity: Activity) -> NoAnswer:
    run = case.run
    if not case.video.is_spanned_by(run.seconds):
        spanned = f"{format_time(run.seconds)} of {format_time(case.video.duration)}"
        return NoAnswer("not_processed", f"The {run.source} run never shows {activity}, but it spans only {spanned}.")
    return NoAnswer("cannot_answer", f"The {run.source} run of {run.video} never shows {activity}.")


def _phase_time(context: Context, phase: str | None) -> list[Interval]:
    video = context.video
    assert video
    if not video.phases and video.phase_sources:
        raise NoAnswer("not_processed", f"{video.id} has no phases from {context.source}.")
    if not video.phases:
        raise NoAnswer("not_processed", f"{video.id} has no phases. They come from `graphkb import` only.")
    if context.source and context.source not in video.phase_sources:
        context.caveat(f"The {context.source} run has no phases of its own, so these are the imported ones.")
    labelled = intervals.total(video.phase_time())
    if not video.is_spanned_by(labelled):
        context.caveat(f"Phases are labelled for only {format_time(labelled)} of {format_time(video.duration)}.")
    return video.phase_time(*phases_of(context.vocabulary, phase)) if phase else video.phase_time()


def _shown_phase(context: Context, phase: str | None) -> list[Interval]:
    times = _phase_time(context, phase)
    video, evidence = context.video, context.answer.evidence
    assert video
    own = context.source if context.source in video.phase_sources else None
    context.answer.source, context.answer.confidence = own or PHASES_SOURCE, 1.0
    context.answer.source_seconds = video.phase_seconds
    names = phases_of(context.vocabulary, phase) if phase else ()
    context.rest_on_phases([video], names)
    evidence.cite(of_phases(video.id, names[0] if len(names) == 1 else None, own))
    context.show(Moment(video.id, own or PHASES_SOURCE, *time) for time in times)
    return times
