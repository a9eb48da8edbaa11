"""A batch of jobs that someone waits for."""

import logging
from collections.abc import Callable, Iterable
from pathlib import Path

from graphkb.errors import InputError
from graphkb.ingest import rerun
from graphkb.records import MODEL, Job, Run
from graphkb.store.store import Store
from graphkb.times import format_time

log = logging.getLogger(__name__)


def file_names(store: Store, job: Job) -> str:
    """For the home's owner only."""
    request = store.jobs.request(job.id)
    return ", ".join(Path(path).name for path in request["paths"]) if request else job.video


def collect(store: Store, jobs: list[Job], ended: Iterable[Job], finished: Callable[[Run], None] | None) -> list[Run]:
    """The jobs' runs, in their order. Those that gave none are reported together, once all have ended."""
    names = {job.id: file_names(store, job) for job in jobs}
    runs: dict[str, Run] = {}
    failures = dict.fromkeys(names, "Its job was removed.")
    for job in ended:
        if not job.status.has_run:
            failures[job.id] = job.error or "It was cancelled."
        elif store.snapshot().find_video(job.video):
            del failures[job.id]
            runs[job.id] = store.snapshot().run(job.video, MODEL)
            if job.skipped:
                made = rerun.describe(runs[job.id])
                log.info("%s is stored already (%s), and is kept. Other options or --force redo it.", job.video, made)
            if job.stopped_at is not None:
                log.warning("%s is cut short: decoding stopped at %s.", names[job.id], format_time(job.stopped_at))
            if finished:
                finished(runs[job.id])
    if failures:
        count = f"{len(failures)} of {len(jobs)} videos failed:\n" if len(jobs) > 1 else ""
        raise InputError(count + "\n".join(f"{names[job_id]}: {cause}" for job_id, cause in failures.items()))
    return [runs[job.id] for job in jobs]
