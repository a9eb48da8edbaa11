"""Choosing cases, and reading when things happened in each."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from graphkb.analysis.activity import Activity, check_score
from graphkb.analysis.conditions import Condition
from graphkb.intervals import Interval
from graphkb.names import check_known, snake_case
from graphkb.procedures.loading import known_procedure
from graphkb.records import MetadataValue, Need, Run, Video
from graphkb.store.episodes import read_episodes
from graphkb.store.snapshot import Snapshot

ALL_PROCEDURES = "all"


class Moment(NamedTuple):
    video: str
    source: str
    start: float
    end: float


class Exclusion(NamedTuple):
    video: str
    reason: str


@dataclass(frozen=True)
class Cohort:
    """Every video, unless narrowed."""

    ids: Sequence[str] | None = None
    conditions: Sequence[Condition] = ()
    source: str | None = None
    procedure: str | None = None  # a figure over several procedures needs one of them, or "all"

    def videos(self, snapshot: Snapshot) -> list[Video]:
        return self.choose(snapshot)[0]

    def choose(self, snapshot: Snapshot) -> tuple[list[Video], list[Exclusion]]:
        """The videos that pass, and those that might if they had a tested field."""
        snapshot.check_source(self.source)
        wanted = None if self.ids is None else {snapshot.video(name).id for name in self.ids}
        tests = [condition.test(snapshot.catalogue) for condition in self.conditions]
        procedure = self._procedure(snapshot)
        videos, excluded = [], []
        for video in snapshot.videos:
            is_wanted = (wanted is None or video.id in wanted) and procedure in (None, video.procedure)
            if is_wanted and all(passes(video.metadata[name]) for name, passes in tests if name in video.metadata):
                if missing := sorted({name for name, _ in tests} - video.metadata.keys()):
                    excluded.append(Exclusion(video.id, f"it has no {' or '.join(missing)}"))
                else:
                    videos.append(video)
        return videos, excluded

    def checked(self, snapshot: Snapshot, activity: Activity) -> Activity:
        """A group has the members that it has in these videos' procedure."""
        catalogue = snapshot.catalogue
        own = catalogue.vocabulary_of(self.videos(snapshot)) if len(catalogue.procedures) > 1 else None
        return activity.checked(catalogue, own and own.joined([catalogue.vocabulary]))

    def _procedure(self, snapshot: Snapshot) -> str | None:
        if not self.procedure or snake_case(self.procedure) == ALL_PROCEDURES:
            return None
        found = known_procedure(self.procedure, snapshot.catalogue.procedures)
        return found.name if found else check_known(self.procedure, snapshot.catalogue.procedures, "procedure")


@dataclass
class Case:
    video: Video
    run: Run
    times: list[list[Interval]] = field(default_factory=list)  # for each activity, its episodes
    keys: list[list[str]] = field(default_factory=list)  # for each activity, the keys of its events
    score: float | None = None  # the lowest of the activities' mean event scores

    def moments(self, times: Iterable[Interval]) -> list[Moment]:
        return [Moment(self.video.id, self.run.source, start, end) for start, end in times]


def folded(value: MetadataValue) -> MetadataValue:
    return value.casefold() if isinstance(value, str) else value


def choose_runs(snapshot: Snapshot, cohort: Cohort, need: Need) -> tuple[list[Case], list[Exclusion]]:
    cases = []
    videos, excluded = cohort.choose(snapshot)
    for video in videos:
        if run := video.run_for(need, cohort.source):
            cases.append(Case(with_phases_for(video, cohort.source), run))
        else:
            excluded.append(Exclusion(video.id, why_no_run(video, need, cohort.source)))
    return cases, excluded


def with_phases_for(video: Video, source: str | None) -> Video:
    """A source's own phases. A run that came with none, such as the model's, is placed in the video's usual ones."""
    borrows = source not in video.phase_sources and any(run.source == source for run in video.runs)
    return video if borrows else video.phases_from(source)


def why_no_run(video: Video, need: Need, source: str | None) -> str:
    runs = video.runs_from(source)
    if not runs:
        return f"it has no {source} run" if source else "it has not been processed or labelled"
    return "; ".join(f"its {run.source} run does not record {run.lacks(need)}" for run in runs)


def read_times(snapshot: Snapshot, cases: Sequence[Case], activities: Sequence[Activity], min_score: float = 0) -> None:
    for case in cases:
        case.keys = [activity.keys(case.run) for activity in activities]
    read_keys(snapshot, cases, min_score)


def read_keys(snapshot: Snapshot, cases: Sequence[Case], min_score: float = 0) -> None:
    """Fill in every case's times from its keys, in one query."""
    for case in cases:
        case.times = [[] for _ in case.keys]
    runs, keys = [case.run for case in cases], [case.keys for case in cases]
    for i, activity, times, score in read_episodes(snapshot, runs, keys, min_score):
        case = cases[i]
        case.times[activity] = times
        if score is not None:
            case.score = score if case.score is None else min(score, case.score)


def find_cases(
    snapshot: Snapshot, cohort: Cohort, activities: Sequence[Activity], min_score: float = 0
) -> tuple[list[Case], list[Exclusion]]:
    check_score(min_score)
    need = Need()
    for activity in activities:
        need |= activity.need
    cases, excluded = choose_runs(snapshot, cohort, need)
    read_times(snapshot, cases, activities, min_score)
    return cases, excluded


def seconds_by_source(shares: Iterable[Mapping[str, float]]) -> dict[str, float]:
    seconds: dict[str, float] = {}
    for each in shares:
        for source, share in each.items():
            seconds[source] = round(seconds.get(source, 0.0) + share, 6)
    return seconds


def count_sources(sources: Iterable[str]) -> dict[str, int]:
    return dict(sorted(Counter(sources).items()))
