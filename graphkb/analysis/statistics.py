"""Cohort statistics, always with their denominator."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from enum import Enum
from typing import NamedTuple

from graphkb import intervals
from graphkb.analysis.activity import Activity, check_score, known_phases
from graphkb.analysis.cohort import Case, Cohort, Exclusion, count_sources, find_cases, folded, seconds_by_source
from graphkb.analysis.conditions import known_field
from graphkb.analysis.counting import count_whole
from graphkb.errors import InputError
from graphkb.intervals import Interval
from graphkb.records import MetadataValue, Video
from graphkb.store.snapshot import Snapshot

PHASES_SOURCE = "phases"
_UNOBSERVED = "that phase was not observed"


class Measure(Enum):
    DURATION = "duration"
    EPISODES = "episodes"
    FIRST = "first"
    LAST = "last"

    def of(self, times: Sequence[Interval]) -> float | None:
        if self is Measure.DURATION:
            return intervals.total(times)
        if self is Measure.EPISODES:
            return len(times)
        return None if not times else times[0][0] if self is Measure.FIRST else times[-1][1]

    def evidence(self, times: Sequence[Interval]) -> tuple[float | None, float | None]:
        """The episode to look at first."""
        return times[-1 if self is Measure.LAST else 0] if times else (None, None)


class CaseValue(NamedTuple):
    video: str
    source: str
    value: float | None
    occurs: bool
    observed: float  # the seconds that were looked at
    start: float | None  # of its first episode, or for LAST its last
    end: float | None
    partial: str | None  # what it lacks of a whole operation


@dataclass
class Group:
    key: MetadataValue | None
    cases: list[CaseValue]

    def __post_init__(self) -> None:
        values = sorted(case.value for case in self.cases if case.value is not None)
        self.denominator = len(self.cases)
        self.count = sum(case.occurs for case in self.cases)
        self.share = self.count / self.denominator if self.cases else None
        self.sources = count_sources(case.source for case in self.cases)
        # Linear interpolation, as in numpy and R.
        quartiles = statistics.quantiles(values, method="inclusive") if len(values) > 1 else values * 3
        self.q1, self.median, self.q3 = (round(quartiles[i], 6) if values else None for i in range(3))
        self.iqr = round(quartiles[2] - quartiles[0], 6) if values else None
        self.mean = round(statistics.fmean(values), 6) if values else None


@dataclass
class Statistics:
    groups: list[Group]
    excluded: list[Exclusion]
    cases: list[Case]  # none when phases were measured
    source_seconds: dict[str, float]  # how much of the counted cases' time each source decided

    def rows(self) -> list[dict]:
        """One row for each case and group."""
        return [{"group": group.key, **case._asdict()} for group in self.groups for case in group.cases]


class _Observation(NamedTuple):
    video: Video
    source: str
    times: list[Interval]
    observed: list[Interval]
    source_seconds: dict[str, float]

    def covered(self, in_phases: bool) -> dict[str, float]:
        phases = {PHASES_SOURCE: intervals.total(self.video.phase_time())} if in_phases else {}
        return {self.source: intervals.total(self.observed)} | phases


def cohort_statistics(
    snapshot: Snapshot,
    activity: Activity | None,
    measure: Measure = Measure.DURATION,
    cohort: Cohort | None = None,
    phases: Sequence[str] = (),
    by_phase: bool = False,
    by_field: str | None = None,
    min_score: float = 0,
    include_partial: bool = False,
) -> Statistics:
    """Measure an activity, within phases if any are named. With no activity, measure the phases themselves.

    include_partial: also count clips and partly covered cases, each marked as such.
    """
    check_score(min_score)
    if by_phase and by_field:
        raise InputError("Group by phase or by a metadata field, not both. To do both, name one phase.")
    if activity is None and not (phases or by_phase):
        raise InputError("Name an activity or a phase to measure, or group by phase.")
    cohort, field = cohort or Cohort(), by_field and known_field(snapshot.catalogue, by_field)
    phases = [phase for name in phases for phase in known_phases(snapshot.catalogue, name)]
    if activity:
        cases, excluded = find_cases(snapshot, cohort, [cohort.checked(snapshot, activity)], min_score)
        seen = [
            _Observation(case.video, case.run.source, case.times[0], case.run.spans, case.run.source_seconds)
            for case in cases
        ]
    else:
        (chosen, excluded), cases = cohort.choose(snapshot), []
        videos = (video.phases_from(cohort.source) for video in chosen)
        seen = [
            _Observation(v, cohort.source or PHASES_SOURCE, v.phase_time(), v.phase_time(), v.phase_seconds)
            for v in videos
        ]
    if in_phases := bool(phases or by_phase):
        reason = f"it has no phases from {cohort.source}" if cohort.source and not activity else "it has no phases"
        excluded += [Exclusion(item.video.id, reason) for item in seen if not item.video.phases]
        seen = [item for item in seen if item.video.phases]
        excluded += [Exclusion(item.video.id, _UNOBSERVED) for item in seen if not item.video.phase_time(*phases)]
        seen = [item for item in seen if item.video.phase_time(*phases)]
    count = count_whole(snapshot, cohort, [(item.video, item.covered(in_phases)) for item in seen], include_partial)
    excluded += count.excluded
    left_out = {exclusion.video for exclusion in excluded}
    groups: dict[MetadataValue | None, tuple[MetadataValue | None, list[CaseValue]]] = {}
    for video, source, times, observed, _ in (item for item in seen if item.video.id not in left_out):
        if field and field not in video.metadata:
            excluded.append(Exclusion(video.id, f"it has no {field}"))
            continue
        counted = False
        for phase, window in _windows(video, phases, by_phase):
            looked = observed if window is None else intervals.intersect(observed, window)
            if looked:
                inside = times if window is None else intervals.intersect(times, window)
                key = video.metadata[field] if field else phase
                figures = measure.of(inside), bool(inside), intervals.total(looked)
                value = CaseValue(video.id, source, *figures, *measure.evidence(inside), count.partial.get(video.id))
                groups.setdefault(None if key is None else folded(key), (key, []))[1].append(value)
                counted = True
        if not counted:
            excluded.append(Exclusion(video.id, _UNOBSERVED))
    ordered = list(groups.values()) if by_phase or field else [groups.get(None, (None, []))]
    if field:
        ordered.sort(key=lambda group: (isinstance(group[0], str), folded(group[0] or 0)))
    left_out = {exclusion.video for exclusion in excluded}
    seconds = seconds_by_source(item.source_seconds for item in seen if item.video.id not in left_out)
    return Statistics([Group(*group) for group in ordered], excluded, count.kept(cases), seconds)


def _windows(video: Video, phases: Sequence[str], by_phase: bool) -> Iterator[tuple[str | None, list[Interval] | None]]:
    if by_phase:
        for name in phases or dict.fromkeys(phase.name for phase in video.phases):
            yield name, video.phase_time(name)
    else:
        yield None, video.phase_time(*phases) if phases else None
