"""Reading the time of a run's hidden frames."""

from collections.abc import Sequence

from graphkb import intervals
from graphkb.intervals import Interval
from graphkb.records import Run
from graphkb.store.snapshot import Snapshot

_HIDDEN = """
MATCH (f:Frame) WHERE f.run IN $runs AND f.time >= 0 AND f.hidden IS NOT NULL
RETURN collect([f.time, f.time + f.duration])
"""


def hidden_time(snapshot: Snapshot, runs: Sequence[Run]) -> list[Interval]:
    """Where any of the runs has a frame that is black or out of the body."""
    return intervals.union(span for (spans,) in snapshot.query(_HIDDEN, runs) for span in spans)
