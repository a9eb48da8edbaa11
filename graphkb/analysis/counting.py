"""Which cases a cohort figure counts. Anything less than a whole operation would count unseen time as absence."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from graphkb.analysis.cohort import Case, Cohort, Exclusion
from graphkb.errors import InputError
from graphkb.records import Video
from graphkb.store.snapshot import Snapshot
from graphkb.times import format_time

SHORTEST_OPERATION = 300.0


class MixedProcedures(InputError):
    def __init__(self, cases: Mapping[str, int]) -> None:
        listed = " and ".join(f"{count} {name}" for name, count in cases.items())
        super().__init__(f"This would mix {listed} cases. Choose one procedure, or 'all' to pool them.")
        self.procedures = list(cases)


class Count(NamedTuple):
    excluded: list[Exclusion]
    partial: dict[str, str]  # the videos that count only because that was asked for, with what they lack

    def kept(self, cases: Sequence[Case]) -> list[Case]:
        left_out = {exclusion.video for exclusion in self.excluded}
        return [case for case in cases if case.video.id not in left_out]


def count_whole(
    snapshot: Snapshot, cohort: Cohort, covered: Sequence[tuple[Video, Mapping[str, float]]], include_partial: bool
) -> Count:
    """covered: each video, with the seconds spanned by each thing that the figure reads.

    A partly covered case is left out. So is a clip, if the store holds an operation of its procedure and the
    cohort does not name it.
    """
    with_operations = {video.procedure for video in snapshot.videos if video.duration >= SHORTEST_OPERATION}
    count = Count([], {})
    for video, seconds in covered:
        if short := next((name for name in seconds if not video.is_spanned_by(seconds[name])), None):
            reason = f"only {format_time(seconds[short])} of its {format_time(video.duration)} is covered by {short}"
        elif video.procedure in with_operations and video.duration < SHORTEST_OPERATION:
            length, least = format_time(video.duration), format_time(SHORTEST_OPERATION)
            reason = f"it is a clip of {length}, and an operation lasts at least {least}"
        else:
            continue
        if include_partial or (cohort.ids is not None and not short):
            count.partial[video.id] = reason
        else:
            count.excluded.append(Exclusion(video.id, reason))
    left_out = {exclusion.video for exclusion in count.excluded}
    procedures = Counter(video.procedure for video, _ in covered if video.id not in left_out)
    if len(procedures) > 1 and not cohort.procedure:
        raise MixedProcedures(procedures)
    return count


def count_cases(snapshot: Snapshot, cohort: Cohort, cases: Sequence[Case], include_partial: bool = False) -> Count:
    covered = [(case.video, {case.run.source: case.run.seconds}) for case in cases]
    return count_whole(snapshot, cohort, covered, include_partial)
