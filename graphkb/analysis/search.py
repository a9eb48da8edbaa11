"""Search by graph pattern. Events narrow the time, and frames are read only for what events cannot tell."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from itertools import combinations, islice

from graphkb import intervals
from graphkb.analysis.activity import Activity, check_score, known_object, known_phase
from graphkb.analysis.cohort import Case, Cohort, Exclusion, Moment, choose_runs, read_times
from graphkb.errors import InputError
from graphkb.intervals import Interval
from graphkb.names import check_known
from graphkb.records import Need, Run, natural_order, video_key
from graphkb.scene import PLACINGS
from graphkb.store.catalogue import Catalogue
from graphkb.store.connection import in_parts
from graphkb.store.patterns import Part, matching_frames
from graphkb.store.snapshot import Snapshot
from graphkb.timeline.rule import deciders

MOST_FACTS = 6
_FIRST_CHUNK = 2  # videos; each further chunk is twice the last, so a page reads little more than it needs


@dataclass(frozen=True)
class Fact:
    """`subject predicate object`. A subject alone is its presence, and no predicate is any action.

    Ends with the same tag are the same object, and ends with different tags are different objects.
    """

    subject: str | None = None
    predicate: str | None = None
    object: str | None = None
    subject_tag: str | None = None
    object_tag: str | None = None
    acting: bool = False  # any action, when there is no predicate or object to say so

    @property
    def is_spatial(self) -> bool:
        return self.predicate in PLACINGS

    @property
    def is_relation(self) -> bool:
        return bool(self.acting or self.predicate or self.object or self.object_tag)

    def checked(self, catalogue: Catalogue) -> "Fact":
        predicate = self.predicate and catalogue.vocabulary.meaning("verbs", self.predicate)
        if predicate:
            check_known(predicate, {*catalogue.verbs, *PLACINGS}, "predicate")
        subject, other = known_object(catalogue, self.subject), known_object(catalogue, self.object)
        return replace(self, subject=subject, predicate=predicate, object=other)

    def activities(self) -> list[Activity]:
        """What events must show for this to hold."""
        if self.is_spatial:
            return [Activity(name) for name in (self.subject, self.object) if name]
        return [Activity(self.subject, (self.predicate,) if self.predicate else (), self.object, self.is_relation)]


class Matches(list[Moment]):
    excluded: list[Exclusion]


class Search:
    def __init__(
        self,
        snapshot: Snapshot,
        facts: Sequence[Fact],
        cohort: Cohort | None = None,
        phase: str | None = None,
        min_score: float = 0,
        gap: float = 0,
        min_length: float = 0,
    ) -> None:
        if not 1 <= len(facts) <= MOST_FACTS:
            raise InputError(f"A pattern has 1 to {MOST_FACTS} facts.")
        if not (gap >= 0 and min_length >= 0):
            raise InputError("The gap and the minimum length are seconds, 0 or more.")
        check_score(min_score)
        self._snapshot, self._min_score, self._gap, self._min_length = snapshot, min_score, gap, min_length
        self._phase = phase and known_phase(snapshot.catalogue, phase)
        facts = [fact.checked(snapshot.catalogue) for fact in facts]
        activities = (activity.checked(snapshot.catalogue) for fact in facts for activity in fact.activities())
        self._activities = list(dict.fromkeys(activities))
        self._in_frames = [
            Part(fact.subject, fact.subject_tag, fact.is_relation, fact.predicate, fact.object, fact.object_tag)
            for fact in facts
            if fact.is_spatial or fact.subject_tag or fact.object_tag
        ]
        need = reduce(Need.__or__, (activity.need for activity in self._activities), Need())
        if any(fact.is_spatial for fact in facts):
            need |= Need.of("boxes")
        if _tells_instruments_apart(facts, snapshot.catalogue):
            need |= Need.of("counts")
        self._need = need = replace(need, in_one_frame=bool(self._in_frames))
        cases, self.excluded = choose_runs(snapshot, cohort or Cohort(), need)
        self.cases = [case for case in cases if case.video.phases or not phase]
        self.excluded += [
            Exclusion(case.video.id, "it has no phases") for case in cases if phase and not case.video.phases
        ]

    def first(self, limit: int | None) -> Matches:
        found = Matches(islice(self.moments(), limit))
        found.excluded = self.excluded
        return found

    def moments(self, after: tuple[str, float] | None = None) -> Iterator[Moment]:
        """Matches in order of video and time, from just after a (video, start)."""
        resume = (natural_order(video_key(after[0])), after[1]) if after else ([], 0.0)
        cases = [case for case in self.cases if natural_order(video_key(case.video.id)) >= resume[0]]
        size = _FIRST_CHUNK
        while chunk := cases[:size]:
            cases, size = cases[size:], 2 * size
            matches = in_parts(self._matches, chunk) if self._in_frames else self._matches(chunk)
            for case, times in zip(chunk, matches, strict=True):
                place = natural_order(video_key(case.video.id))
                # Bridging a gap must not lead out of the phase.
                times = self._in_phase(case, intervals.union(times, self._gap))
                long_enough = (t for t in times if t[1] - t[0] >= self._min_length - intervals.TOUCHING)
                yield from case.moments(t for t in long_enough if (place, t[0]) > resume)

    def _in_phase(self, case: Case, times: list[Interval]) -> list[Interval]:
        return intervals.intersect(times, case.video.phase_time(self._phase)) if self._phase else times

    def _matches(self, cases: Sequence[Case]) -> list[list[Interval]]:
        read_times(self._snapshot, cases, self._activities, self._min_score)
        windows = [self._in_phase(case, reduce(intervals.intersect, case.times, case.run.spans)) for case in cases]
        if not self._in_frames:
            return windows
        # A frame's objects all come from one source, so each stretch is searched in the first that can tell.
        places = [
            (i, run, intervals.intersect(window, decided))
            for i, (case, window) in enumerate(zip(cases, windows, strict=True))
            for run, decided in deciders(case.run.layers or [case.run], self._need)
        ]
        reaching = [(run, _with_lead(run, times) if cases[i].run.layers else times) for i, run, times in places]
        found: list[list[Interval]] = [[] for _ in cases]
        matches = matching_frames(self._snapshot, self._in_frames, reaching, self._min_score)
        for (i, _, window), frames in zip(places, matches, strict=True):
            found[i] += intervals.intersect(intervals.union(frames), window)
        return found


def _with_lead(run: Run, windows: list[Interval]) -> list[Interval]:
    """Where sources meet, a window can start in the middle of a frame."""
    lead = 2 * run.seconds / run.frames
    return intervals.union((start - lead, end) for start, end in windows)


def _tells_instruments_apart(facts: list[Fact], catalogue: Catalogue) -> bool:
    """Whether it matters which grasper is which. Labels that cannot count do not say."""
    tagged = [fact.subject for fact in facts if fact.subject_tag and fact.subject not in catalogue.vocabulary.anatomy]
    return any(a == b or None in (a, b) for a, b in combinations(tagged, 2))
