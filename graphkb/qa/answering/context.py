"""What the programs for operations and cohorts share: reading cases, and recording how."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

from graphkb.analysis.activity import Activity
from graphkb.analysis.cohort import Case, Cohort, Exclusion, Moment, count_sources, find_cases, seconds_by_source
from graphkb.analysis.counting import count_cases
from graphkb.qa.answer import NO_EVIDENCE, Answer, NoAnswer, in_words
from graphkb.records import Video
from graphkb.store import episodes
from graphkb.store.snapshot import Snapshot
from graphkb.times import format_time

_MOST_INTERVALS = 1000
_MOST_NAMED = 3


@dataclass
class Context:
    snapshot: Snapshot
    answer: Answer
    video: Video | None
    source: str | None
    procedure: str | None = None

    @property
    def cohort(self) -> Cohort:
        if self.video:
            return Cohort([self.video.id], source=self.source)
        return Cohort(source=self.source, procedure=self.procedure)

    def case(self, *activities: Activity) -> Case:
        """The one operation, with the times of the activities."""
        cases, excluded = find_cases(self.snapshot, self.cohort, activities)
        return self.only(cases, excluded)

    def only(self, cases: Sequence[Case], excluded: Sequence[Exclusion]) -> Case:
        if not cases:
            processed = self.video and self.video.runs_from(self.source)
            raise NoAnswer("cannot_answer" if processed else "not_processed", "{}: {}.".format(*excluded[0]))
        video, run = cases[0].video, cases[0].run
        self.answer.run, self.answer.source = run.id, run.source
        if not video.is_spanned_by(run.seconds):
            self.caveat(f"The {run.source} run spans only {format_time(run.seconds)} of {format_time(video.duration)}.")
        self.record(cases)
        return cases[0]

    def cases(self, *activities: Activity) -> list[Case]:
        """The cohort's whole operations, with the times of the activities."""
        return self.whole(*find_cases(self.snapshot, self.cohort, activities))

    def whole(self, cases: Sequence[Case], excluded: Sequence[Exclusion], cohort: Cohort | None = None) -> list[Case]:
        count = count_cases(self.snapshot, cohort or self.cohort, cases)
        kept = count.kept(cases)
        self.mark_partial(count.partial.items())
        self.count(kept, [case.run.source for case in kept], [*excluded, *count.excluded])
        return kept

    def count(self, cases: Sequence[Case], sources: Sequence[str], excluded: Sequence[Exclusion]) -> None:
        """Record a cohort's denominator."""
        self.answer.sources = count_sources(sources)
        self.answer.excluded = [exclusion._asdict() for exclusion in excluded]
        if not sources and not excluded:
            raise NoAnswer("not_processed", "The store has no videos.")
        if not sources:
            raise NoAnswer("cannot_answer", "No case can answer this. For example {}: {}.".format(*excluded[0]))
        if excluded:
            total = len(excluded) + len(sources)
            self.caveat(f"{len(excluded)} of {total} cases are left out: {_some_of(excluded)}.")
        self.record(cases)

    def mark_partial(self, reasons: Iterable[tuple[str, str | None]]) -> None:
        """Each video that answers, with what it lacks of a whole operation."""
        if lacking := [(video, reason) for video, reason in reasons if reason]:
            self.caveat(f"Not whole operations: {_some_of(lacking)}.")

    def record(self, cases: Sequence[Case]) -> None:
        scores = [(case.score or NO_EVIDENCE) if case.run.is_model else 1.0 for case in cases] or [1.0]
        self.answer.confidence = round(sum(scores) / len(scores), 4)
        self.answer.source_seconds = seconds_by_source(case.run.source_seconds for case in cases)
        if any(case.keys for case in cases):
            self.answer.evidence.cite(episodes.of_episodes([c.run for c in cases], [c.keys for c in cases]))

    def show(self, moments: Iterable[Moment]) -> None:
        evidence = self.answer.evidence
        for moment in moments:
            if len(evidence.intervals) == _MOST_INTERVALS:
                evidence.truncated = True
                break
            evidence.intervals.append(moment._asdict())

    def caveat(self, text: str) -> None:
        if text not in self.answer.caveats:
            self.answer.caveats.append(text)

    def reply(self, value: Any, text: str | None = None) -> None:
        self.answer.answer, self.answer.text = value, text or in_words(value)


def _some_of(reasons: Sequence[tuple[str, str]]) -> str:
    more = f" and {len(reasons) - _MOST_NAMED} more" if len(reasons) > _MOST_NAMED else ""
    return in_words([f"{video} ({reason})" for video, reason in reasons[:_MOST_NAMED]]) + more


def as_duration(seconds: float) -> str:
    return f"{in_words(float(seconds))} s" + (f" ({format_time(seconds)})" if seconds >= 60 else "")


def as_span(start: float, end: float) -> str:
    return f"{format_time(start)}-{format_time(end)}"
