"""Events, phases and out-of-body time as CSV, in the form that their imports read."""

from collections.abc import Iterator, Sequence

from graphkb import tables
from graphkb.errors import InputError, NotFoundError
from graphkb.procedures import default_procedure
from graphkb.records import Event, Video, picked
from graphkb.store.snapshot import Snapshot

COLUMNS = {
    "events": ("video", "source", "subject", "verb", "target", "start", "end", "duration", "score"),
    "phases": ("video", "phase", "start", "end", "source", "score"),
    "out-of-body": ("video", "start", "end", "source", "score"),
}


def events_csv(snapshot: Snapshot, videos: Sequence[str], source: str | None) -> Iterator[str]:
    runs = [snapshot.timeline(run.video, source) for run in snapshot.runs(videos, source)]
    # An import could not tell the kind of a class of the user's own.
    has_own = any(key not in default_procedure().objects and "," not in key for run in runs for key in run.event_keys)
    rows = (
        {"video": run.video, "source": event.source, "duration": round(event.end - event.start, 6)}
        | Event.of(event)._asdict()
        | {"kind": "instrument" if event.verb or event.key in run.instruments else "anatomy"}
        for run in runs
        for event in snapshot.events([run])[0]
    )
    return tables.csv_lines([*COLUMNS["events"], *["kind"] * has_own], rows)


def phases_csv(snapshot: Snapshot, videos: Sequence[str], source: str | None) -> Iterator[str]:
    snapshot.check_source(source)
    chosen = _chosen(snapshot, videos)
    for video in chosen if videos and picked(source) else ():
        if source not in video.phase_sources:
            sources = ", ".join(video.phase_sources) or "none"
            raise NotFoundError(f"{video.id} has no {source} phases. Its sources of phases: {sources}.")
    rows = (
        {"video": video.id, "phase": phase.key, **phase._asdict()}
        for video in chosen
        for phase in video.phases_from(source).phase_segments
    )
    return tables.csv_lines(COLUMNS["phases"], rows)


def out_of_body_csv(snapshot: Snapshot, videos: Sequence[str], source: str | None) -> Iterator[str]:
    if source not in (None, "out-of-body"):
        raise InputError("Out-of-body time holds for every source, so --source does not apply.")
    rows = (
        {"video": video.id, **row}
        for video in _chosen(snapshot, videos)
        if video.out_of_body is not None
        for row in [hidden._asdict() for hidden in video.hidden_segments] or [{}]  # it never leaves the body
    )
    return tables.csv_lines(COLUMNS["out-of-body"], rows)


def _chosen(snapshot: Snapshot, ids: Sequence[str]) -> list[Video]:
    return list({video.id: video for video in map(snapshot.video, ids)}.values()) or snapshot.videos
