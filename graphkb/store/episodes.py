"""Reading when things happened, and the statements that an answer gives as its evidence."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from graphkb import intervals
from graphkb.intervals import Interval
from graphkb.records import Run
from graphkb.store.snapshot import Snapshot

# One row for each case and activity, straight from the index.
_EPISODES = """\
UNWIND range(0, size($runs) - 1) AS i
UNWIND range(0, size($keys[i]) - 1) AS activity
CALL (i, activity) {
  UNWIND $keys[i][activity] AS key
  MATCH (e:Event) WHERE e.run = $runs[i] AND e.key = key AND e.start >= 0 AND e.end >= 0 AND e.score >= $score
  RETURN collect(e.start) AS starts, collect(e.end) AS ends, avg(e.score) AS score
}
RETURN i, activity, starts, ends, score"""
_IN_ONE_ROW = f"CALL () {{ {_EPISODES} }} RETURN collect([i, activity, starts, ends, score])"  # quicker to read
Keys = Sequence[list[list[str]]]  # for each run and each activity, the keys of its events


class Statement(NamedTuple):
    cypher: str
    parameters: dict[str, Any]


def read_episodes(
    snapshot: Snapshot, runs: Sequence[Run], keys: Keys, min_score: float
) -> Iterator[tuple[int, int, list[Interval], float | None]]:
    """The positions of a run and of an activity, its time and its mean score. Two graspers at once count once."""
    rows = snapshot.query(_IN_ONE_ROW, runs, keys=keys, score=min_score)
    for i, activity, starts, ends, score in rows[0][0] if rows else ():
        yield i, activity, intervals.union(zip(starts, ends, strict=True)), score


def of_episodes(runs: Sequence[Run], keys: Keys) -> Statement:
    return Statement(_EPISODES, {"runs": [run.id for run in runs], "keys": keys, "score": 0})


def of_event_keys(runs: Sequence[Run]) -> Statement:
    cypher = "MATCH (r:Run) WHERE r.id IN $runs UNWIND r.event_keys AS key RETURN key, count(*) AS videos"
    return Statement(cypher, {"runs": [run.id for run in runs]})


def of_phases(video: str, phase: str | None, source: str | None) -> Statement:
    link = "[:HAS_PHASE|HAS_SPARE_PHASE]->(p {source: $source})" if source else "[:HAS_PHASE]->(p)"
    cypher = f"MATCH (:Video {{id: $video}})-{link} WHERE p.name = coalesce($phase, p.name) RETURN p"
    return Statement(cypher, {"video": video, "phase": phase} | ({"source": source} if source else {}))


def of_out_of_body(video: str) -> Statement:
    return Statement("MATCH (v:Video {id: $video}) RETURN v.out_of_body", {"video": video})


def of_jobs(statuses: Sequence[str]) -> Statement:
    cypher = "MATCH (j:Job) WHERE j.status IN $statuses RETURN j.video, j.status, j.error, j.stopped_at"
    return Statement(cypher, {"statuses": list(statuses)})
