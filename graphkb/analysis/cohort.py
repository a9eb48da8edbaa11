"""Choosing cases, and reading when things happened in each."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from graphkb import intervals, vocabulary
from graphkb.analysis.activity import Activity
from graphkb.errors import InputError
from graphkb.intervals import Interval
from graphkb.records import MetadataValue, Need, Run, Video
from graphkb.store.snapshot import Catalogue, Snapshot

# One row for each case and activity, straight from the index.
EPISODES = """\
UNWIND range(0, size($runs) - 1) AS i
UNWIND range(0, size($keys[i]) - 1) AS activity
CALL (i, activity) {
  UNWIND $keys[i][activity] AS key
  MATCH (e:Event) WHERE e.run = $runs[i] AND e.key = key AND e.start >= 0 AND e.end >= 0 AND e.score >= $score
  RETURN collect(e.start) AS starts, collect(e.end) AS ends, avg(e.score) AS score
}
RETURN i, activity, starts, ends, score"""
_EPISODES_IN_ONE_ROW = f"CALL () {{ {EPISODES} }} RETURN collect([i, activity, starts, ends, score])"  # quicker to read


class Moment(NamedTuple):
    video: str
    source: str
    start: float
    end: float


class Exclusion(NamedTuple):
    video: str
    reason: str


@dataclass(frozen=True)
class Condition:
    """On one metadata field. Text is compared in any letter case."""

    field: str
    equals: Any = None
    at_least: Any = None
    at_most: Any = None


@dataclass(frozen=True)
class Cohort:
    """Every video, unless narrowed."""

    ids: Sequence[str] | None = None
    conditions: Sequence[Condition] = ()
    source: str | None = None

    def videos(self, snapshot: Snapshot) -> list[Video]:
        snapshot.check_source(self.source)
        wanted = None if self.ids is None else {snapshot.video(name).id for name in self.ids}
        videos = [video for video in snapshot.videos if wanted is None or video.id in wanted]
        for condition in self.conditions:
            name = known_field(snapshot.catalogue, condition.field)
            videos = [video for video in videos if name in video.metadata and _meets(video.metadata[name], condition)]
        return videos


@dataclass
class Case:
    video: Video
    run: Run
    times: list[list[Interval]] = field(default_factory=list)  # for each activity, its episodes
    keys: list[list[str]] = field(default_factory=list)  # for each activity, the keys of its events
    score: float | None = None  # the lowest of the activities' mean event scores

    def moments(self, times: Iterable[Interval]) -> list[Moment]:
        return [Moment(self.video.id, self.run.source, start, end) for start, end in times]


def known_field(catalogue: Catalogue, name: str) -> str:
    name = vocabulary.snake_case(name)
    if name not in catalogue.metadata_fields:
        name = name.removeprefix("meta_")
    return vocabulary.check_known(name, catalogue.metadata_fields, "metadata field")


def folded(value: MetadataValue) -> MetadataValue:
    return value.casefold() if isinstance(value, str) else value


def choose_runs(videos: Iterable[Video], need: Need, source: str | None) -> tuple[list[Case], list[Exclusion]]:
    cases, excluded = [], []
    for video in videos:
        if run := video.run_for(need, source):
            cases.append(Case(video, run))
        else:
            excluded.append(Exclusion(video.id, why_no_run(video, need, source)))
    return cases, excluded


def why_no_run(video: Video, need: Need, source: str | None) -> str:
    runs = [run for run in video.runs if source in (None, run.source)]
    if not runs:
        return f"it has no {source} run" if source else "it has not been processed or labelled"
    return "; ".join(f"its {run.source} run does not record {run.lacks(need)}" for run in runs)


def read_times(snapshot: Snapshot, cases: Sequence[Case], activities: Sequence[Activity], min_score: float = 0) -> None:
    for case in cases:
        case.keys = [activity.keys(case.run) for activity in activities]
    read_keys(snapshot, cases, min_score)


def read_keys(snapshot: Snapshot, cases: Sequence[Case], min_score: float = 0) -> None:
    """Fill in every case's times from its keys, in one query. Two graspers for a second are one second."""
    for case in cases:
        case.times = [[] for _ in case.keys]
    runs, keys = [case.run for case in cases], [case.keys for case in cases]
    rows = snapshot.query(_EPISODES_IN_ONE_ROW, runs, keys=keys, score=min_score)
    for i, activity, starts, ends, score in rows[0][0] if rows else ():
        case = cases[i]
        case.times[activity] = intervals.union(zip(starts, ends, strict=True))
        if score is not None:
            case.score = score if case.score is None else min(score, case.score)


def find_cases(
    snapshot: Snapshot, cohort: Cohort, activities: Sequence[Activity], min_score: float = 0
) -> tuple[list[Case], list[Exclusion]]:
    need = Need()
    for activity in activities:
        need |= activity.need
    cases, excluded = choose_runs(cohort.videos(snapshot), need, cohort.source)
    read_times(snapshot, cases, activities, min_score)
    return cases, excluded


def count_sources(sources: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(sources).items()))


def _meets(value: Any, condition: Condition) -> bool:
    if condition.equals is not None:
        choices = condition.equals if isinstance(condition.equals, list) else [condition.equals]
        if not any(str(value).casefold() in spellings for spellings in map(_spellings, choices)):
            return False
    try:
        low, high = condition.at_least, condition.at_most
        return (low is None or value >= low) and (high is None or value <= high)
    except TypeError as error:
        raise InputError(f"{condition.field} holds {value!r}, which cannot be compared with that bound.") from error


def _spellings(wanted: Any) -> set[str]:
    text = str(wanted).casefold()
    return {text, text.removesuffix(".0"), {"yes": "true", "no": "false"}.get(text, text)}
