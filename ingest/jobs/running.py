"""Taking jobs from the queue: until a batch has ended, or for as long as a worker lives."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from graphkb.errors import StoreError
from graphkb.records import Job, JobStatus
from graphkb.store.claim import Claim
from graphkb.store.store import Store

log = logging.getLogger(__name__)
POLL = 0.5  # seconds
_STORE_PAUSE = 5.0
_ENDED = [status for status in JobStatus if not status.is_active]


def run_next(
    store: Store, run: Callable[[Claim], None], ids: Sequence[str] | None, if_stopped: JobStatus
) -> str | None:
    """Run one waiting job, and return its id. if_stopped: what Ctrl-C makes of it."""
    with store.jobs.claim(ids) as claim:
        if claim is None:
            return None
        try:
            run(claim)
        except KeyboardInterrupt:
            with suppress(StoreError):
                claim.report(store.connection, status=if_stopped.value, frames_done=0)
            raise
        return claim.job


def see_through(store: Store, jobs: Sequence[Job], work: Callable[[list[str]], object]) -> Iterator[Job]:
    """Each job as it ends, whichever worker ran it. Ctrl-C cancels the rest.

    work is called with the open jobs' ids, and returns something false if it found nothing to do.
    """
    open_ids = [job.id for job in jobs]
    try:
        while open_ids:
            if not work(open_ids):
                time.sleep(POLL)
            active = store.jobs.active(open_ids)
            for job in reversed(store.jobs.find([job_id for job_id in open_ids if job_id not in active])):
                if job.status.is_active:  # another command has just queued it again
                    active.add(job.id)
                else:
                    yield job
            open_ids = [job_id for job_id in open_ids if job_id in active]
    except KeyboardInterrupt:
        with suppress(StoreError):
            store.jobs.cancel(open_ids, running_too=False)
        raise


def serve_queue(store: Store, run: Callable[[Claim], None], until_empty: bool = False) -> Iterator[Job]:
    """Each job that this worker ends. It outlasts a restart of the store, and Ctrl-C puts its job back."""
    while True:
        try:
            if job_id := run_next(store, run, None, JobStatus.QUEUED):
                yield from store.jobs.find([job_id], _ENDED)
            elif until_empty and not any(store.jobs.waiting()):
                return
            else:
                time.sleep(POLL)
        except StoreError as error:
            if until_empty:
                raise
            log.warning("%s", error)
            time.sleep(_STORE_PAUSE)
