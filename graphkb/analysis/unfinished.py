"""Videos whose ingestion did not give a whole run, or has not yet."""

from typing import NamedTuple

from graphkb.records import MODEL, JobStatus, Need, natural_order, video_key
from graphkb.store.snapshot import Snapshot
from graphkb.times import format_time


class Unfinished(NamedTuple):
    video: str
    status: str  # a job's
    detail: str


def unfinished_videos(snapshot: Snapshot) -> list[Unfinished]:
    """A video's newest job speaks for it. Without one that is open or came to nothing, its model run does."""
    found: dict[str, Unfinished] = {}
    for video in snapshot.videos:
        if (run := video.run_for(Need(), MODEL)) and "stopped_at" in run.provenance:
            detail = f"decoding stopped at {format_time(run.provenance['stopped_at'])}"
            found[video_key(video.id)] = Unfinished(video.id, JobStatus.PARTIAL.value, detail)
    for key, job in {video_key(job.video): job for job in reversed(snapshot.jobs.find())}.items():
        if not job.status.has_run:
            stored = snapshot.find_video(job.video)
            details = [(job.error or "").rstrip(".")]
            if stored and stored.run_for(Need(), MODEL):
                details.append("An earlier run still answers")
            found[key] = Unfinished(
                stored.id if stored else job.video, job.status.value, ". ".join(filter(None, details))
            )
    return sorted(found.values(), key=lambda item: natural_order(item.video))
