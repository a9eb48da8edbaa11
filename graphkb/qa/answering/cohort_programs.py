"""The programs of the templates about a cohort. Each takes its template's slots by name."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from graphkb.analysis.activity import Activity
from graphkb.analysis.cohort import ALL_PROCEDURES, Exclusion, Moment, choose_runs, find_cases, folded, with_phases_for
from graphkb.analysis.conditions import Condition
from graphkb.analysis.counting import count_cases
from graphkb.analysis.disagreement import comparable, disagreements
from graphkb.analysis.order import order_in_time
from graphkb.analysis.statistics import CaseValue, Group, Measure, Statistics, cohort_statistics
from graphkb.analysis.unfinished import unfinished_videos
from graphkb.qa.answer import NoAnswer, in_words
from graphkb.qa.answering.context import Context, as_duration, as_span
from graphkb.qa.language.slots import Quantity, Words
from graphkb.qa.language.terms import phases_of
from graphkb.records import MODEL, MetadataValue, Need
from graphkb.store import episodes

_PATIENT_FIELDS = ("patient", "patient_id")
_DISAGREEMENTS = 10


def which_cases(context: Context, occurs: bool, activity: Activity) -> None:
    cases = context.cases(activity)
    found = [case for case in cases if bool(case.times[0]) == occurs]
    if not occurs and any(case.run.is_model for case in cases):
        context.caveat("'Not detected' is not 'absent': the model misses things, small structures most of all.")
    context.show(moment for case in found for moment in case.moments(case.times[0][:1]))
    context.answer.rows = [
        {"video": case.video.id, "source": case.run.source} | ({"start": case.times[0][0][0]} if occurs else {})
        for case in found
    ]
    context.reply([case.video.id for case in found])


def cases_before(context: Context, or_never: bool = False, *, activity: Activity, other_activity: Activity) -> None:
    ordered, excluded = order_in_time(context.snapshot, activity, other_activity, cohort=context.cohort)
    context.count([item.case for item in ordered], [item.case.run.source for item in ordered], excluded)
    context.mark_partial((item.case.video.id, item.partial) for item in ordered)
    found = [item for item in ordered if item.holds or (or_never and item.case.times[0] and not item.case.times[1])]
    if never := [item.case.video.id for item in found if not item.holds]:
        context.caveat(f"Listed because {other_activity} never shows in them: {in_words(never)}.")
    context.show(moment for item in found for times in item.case.times for moment in item.case.moments(times[:1]))
    context.answer.rows = [
        {"video": i.case.video.id, "first": i.starts[0], "second": i.starts[1], "source": i.case.run.source}
        for i in found
    ]
    context.reply([item.case.video.id for item in found])


def share_of_cases(context: Context, unit: str, activity: Activity) -> None:
    (group,) = _measure(context, Quantity(Measure.DURATION, activity)).groups
    share = group.share or 0.0
    value = {"count": group.count, "share": round(share, 6), "percent": round(100 * share, 4)}[unit]
    context.reply(value, f"{group.count} of {group.denominator} cases ({in_words(100 * share)}%)")


def statistic(context: Context, *names: str, quantity: Quantity) -> None:
    (group,) = _measure(context, quantity).groups
    if group.median is None:
        raise NoAnswer("cannot_answer", f"No case shows {quantity.activity}.")
    values = [getattr(group, name) for name in names]
    text = _summary(group, quantity) if "median" in names else f"mean {in_words(group.mean)}, in {_valued(group)} cases"
    context.reply(values if len(values) > 1 else values[0], text)


def top_cases(context: Context, count: int, quantity: Quantity) -> None:
    (group,) = _measure(context, quantity).groups
    top = sorted((case for case in group.cases if case.occurs), key=lambda case: -(case.value or 0))[:count]
    if len(top) < count:
        context.caveat(f"Only {len(top)} cases have any.")
    _show(context, top)
    context.answer.rows = [{"video": c.video, "source": c.source, "value": c.value, "start": c.start} for c in top]
    context.reply([case.video for case in top], in_words([f"{c.video} ({_amount(c.value, quantity)})" for c in top]))


def by_field(context: Context, quantity: Quantity, field: Words) -> None:
    fields = [name for name in context.snapshot.catalogue.metadata_fields if _same_words(context, name, field)]
    if not fields and field != ("phase",):
        raise _no_metadata(
            context,
            "No metadata field has that name" if field == ("case",) else f"No metadata field is called '{field}'",
        )
    groups = _measure(context, quantity, min(fields, default=None), by_phase=not fields).groups
    _reply_groups(context, groups, quantity)


def compare_groups(context: Context, group: Words, other_group: Words, quantity: Quantity) -> None:
    _reply_groups(context, _two_groups(context, group, other_group, quantity), quantity)


def takes_longer(context: Context, group: Words, other_group: Words, phase: str) -> None:
    quantity = Quantity(Measure.DURATION, None, phases_of(context.vocabulary, phase))
    first, second = groups = _two_groups(context, group, other_group, quantity)
    _reply_groups(context, groups, quantity)
    longer = (first.median or 0) > (second.median or 0)
    context.reply(longer, f"{in_words(longer)}. {context.answer.text}")


def sample_clips(context: Context, one_each: bool, count: int, activity: Activity) -> None:
    """The longest episodes. This counts nothing, so they may come from any video, as in a search."""
    cases, excluded = find_cases(context.snapshot, context.cohort, [activity])
    context.count(cases, [case.run.source for case in cases], excluded)
    pooled = replace(context.cohort, procedure=ALL_PROCEDURES)
    context.mark_partial(count_cases(context.snapshot, pooled, cases, include_partial=True).partial.items())
    found = [(moment, case.video) for case in cases for moment in case.moments(case.times[0])]
    chosen: dict[object, Moment] = {}
    for moment, video in sorted(found, key=lambda pair: pair[0].start - pair[0].end):
        patient = next(((field, video.metadata[field]) for field in _PATIENT_FIELDS if field in video.metadata), None)
        if one_each and not patient:
            context.caveat("Without a patient or patient_id column in the metadata, each case counts as one patient.")
        chosen.setdefault((patient or video.id) if one_each else moment, moment)
    clips = list(chosen.values())[:count]
    if len(clips) < count:
        context.caveat(f"There are only {len(clips)}.")
    context.show(clips)
    context.answer.rows = [clip._asdict() for clip in clips]
    context.reply(context.answer.rows, in_words([f"{clip.video} {as_span(clip.start, clip.end)}" for clip in clips]))


def rare_triplets(context: Context, count: int) -> None:
    cases = context.whole(*choose_runs(context.snapshot, context.cohort, Need.of("actions")))
    videos = Counter(key for case in cases for key in Activity(acting=True).keys(case.run))
    rare = sorted((number, key) for key, number in videos.items() if number < count)
    context.answer.evidence.cite(episodes.of_event_keys([case.run for case in cases]))
    context.answer.rows = [{"triplet": key, "videos": number} for number, key in rare]
    context.reply([key for _, key in rare], "; ".join(f"{key.replace(',', ' ')} ({n})" for n, key in rare))


def disagreement(context: Context) -> None:
    videos = replace(context.cohort, source=None).videos(context.snapshot)
    labels = None if context.source == MODEL else context.source
    pairs = {video.id: comparable(video, labels) for video in videos}
    reason = f"it has no time that both a model run and {labels or 'labels'} span"
    excluded = [Exclusion(name, reason) for name, found in pairs.items() if not found]
    context.count([], [found[0][1].source for found in pairs.values() if found], excluded)
    worst = disagreements(context.snapshot, videos, labels)[:_DISAGREEMENTS]
    for i in worst:
        moments = [Moment(i.video, MODEL, *time) for time in i.model_only]
        moments += [Moment(i.video, i.labels, *time) for time in i.labels_only]
        context.show(moments)
        row = {"video": i.video, "labels": i.labels, "fact": str(i.activity), "seconds": i.seconds}
        context.answer.rows.append(
            row | {"compared": i.compared, "source": moments[0].source, "start": moments[0].start}
        )
    context.caveat("An interval's source is the run that shows the fact, while the other does not.")
    context.reply(context.answer.rows, "; ".join(f"{i.video}: {i.activity}, {as_duration(i.seconds)}" for i in worst))


def unfinished(context: Context, *statuses: str) -> None:
    found = [item for item in unfinished_videos(context.snapshot) if item.status in statuses]
    if context.video:
        found = [item for item in found if item.video == context.video.id]
    elif context.procedure:  # a video that failed has none, so it may be any procedure's
        own = {video.id for video in context.cohort.videos(context.snapshot)}
        found = [item for item in found if item.video in own or not context.snapshot.find_video(item.video)]
    answer = context.answer
    answer.source, answer.confidence, answer.rows = "jobs", 1.0, [item._asdict() for item in found]
    answer.evidence.cite(episodes.of_jobs(statuses))
    text = "; ".join(f"{item.video} ({item.status}{': ' * bool(item.detail)}{item.detail})" for item in found)
    context.reply([item.video for item in found], text)


def _measure(
    context: Context,
    quantity: Quantity,
    field: str | None = None,
    values: list[MetadataValue] | None = None,
    by_phase: bool = False,
) -> Statistics:
    cohort = replace(context.cohort, conditions=[Condition(field, values)] if field and values else [])
    result = cohort_statistics(
        context.snapshot, quantity.activity, quantity.measure, cohort, quantity.phases, by_phase, field
    )
    counted = {case.video: case.source for group in result.groups for case in group.cases}
    cases = [case for case in result.cases if case.video.id in counted]
    context.count(cases, list(counted.values()), result.excluded)
    context.note_pooling(map(context.snapshot.video, counted))
    if quantity.phases:
        context.caveat(f"Measured as the {quantity}, from the stored phases.")
    if quantity.phases or by_phase:
        videos = (with_phases_for(context.snapshot.video(name), context.source) for name in counted)
        context.rest_on_phases(videos, quantity.phases)
    measured = [case for group in result.groups for case in group.cases]
    context.mark_partial({case.video: case.partial for case in measured}.items())
    _show(context, measured)
    context.answer.rows, context.answer.source_seconds = result.rows(), result.source_seconds
    return result


def _show(context: Context, cases: Iterable[CaseValue]) -> None:
    """Make these cases the whole of the evidence."""
    context.answer.evidence.intervals, context.answer.evidence.truncated = [], False
    context.show(Moment(c.video, c.source, c.start, c.end) for c in cases if c.start is not None and c.end is not None)


def _two_groups(context: Context, first: Words, second: Words, quantity: Quantity) -> list[Group]:
    """The cases whose metadata has these two values, in the one field that has both."""
    values: dict[str, set[MetadataValue]] = {}
    for video in context.snapshot.videos:
        for name, value in video.metadata.items():
            values.setdefault(name, set()).add(value)
    pairs = {name: [_matching(context, known, wanted) for wanted in (first, second)] for name, known in values.items()}
    fields = sorted(name for name, pair in pairs.items() if None not in pair)
    if not fields:
        raise _no_metadata(context, f"No metadata field has both '{first}' and '{second}' among its values")
    if len(fields) > 1:
        raise NoAnswer("ambiguous", f"Both {' and '.join(fields)} have these values. Ask '... by {fields[0]}' instead.")
    wanted = [value for value in pairs[fields[0]] if value is not None]
    groups = {folded(g.key): g for g in _measure(context, quantity, fields[0], wanted).groups if g.key is not None}
    for value in wanted:
        if folded(value) not in groups or groups[folded(value)].median is None:
            raise NoAnswer("cannot_answer", f"No case with {fields[0]} {value} has a {quantity}.")
    return [groups[folded(value)] for value in wanted]


def _matching(context: Context, values: Iterable[MetadataValue], wanted: Words) -> MetadataValue | None:
    texts = ((value, text) for value in values for text in (in_words(value), str(value)))
    return min((value for value, text in texts if _same_words(context, text, wanted)), key=str, default=None)


def _same_words(context: Context, text: str, wanted: Words) -> bool:
    """Plurals aside."""
    ours = context.lexicon.tokens(text.replace(":", " ")[:100])
    return [token.removesuffix("s") for token in ours] == [token.removesuffix("s") for token in wanted]


def _no_metadata(context: Context, problem: str) -> NoAnswer:
    fields = sorted(context.snapshot.catalogue.metadata_fields)
    hint = f"The fields are {in_words(fields)}." if fields else "Add some with `graphkb import metadata`."
    return NoAnswer("cannot_answer", f"{problem}. {hint}")


def _reply_groups(context: Context, groups: list[Group], quantity: Quantity) -> None:
    listed = [{"group": g.key, "cases": g.denominator, "median": g.median, "q1": g.q1, "q3": g.q3} for g in groups]
    context.reply(listed, "; ".join(f"{in_words(group.key)}: {_summary(group, quantity)}" for group in groups))


def _valued(group: Group) -> int:
    return sum(case.value is not None for case in group.cases)


def _amount(value: float | None, quantity: Quantity) -> str:
    return in_words(value) if value is None or quantity.measure is Measure.EPISODES else f"{in_words(float(value))} s"


def _summary(group: Group, quantity: Quantity) -> str:
    median, q1, q3 = (_amount(value, quantity) for value in (group.median, group.q1, group.q3))
    return f"median {median}, IQR {q1} to {q3}, in {_valued(group)} of {group.denominator} cases"
