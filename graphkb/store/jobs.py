"""The queue of ingestion jobs. Their state is in Neo4j, and their requests, which hold paths, are in the home."""

import glob
import json
import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import fields
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from filelock import FileLock, Timeout

from graphkb.errors import InputError, NotFoundError
from graphkb.files import replacing
from graphkb.records import MODEL, Job, JobStatus, video_key
from graphkb.store.claim import Claim
from graphkb.store.connection import Connection, StoreReadOnly
from graphkb.store.schema import TAKE_TURNS

LEASE = 30  # seconds of silence after which a worker of another home counts as dead
SILENCE = 45  # and after which one of this home, which is known to live, counts as frozen
FROZEN = "Its worker stopped responding."
DISK_FULL = "The store's disk was full. Free some space, and retry."
INTERRUPTED = "Its worker or the store stopped before it was finished."
OVERTAKEN = "Another run of {} was stored after this job was made. To replace that run, retry the job with --replace."
_LIST = """
MATCH (j:Job) WHERE ($ids IS NULL OR j.id IN $ids) AND ($before IS NULL OR j.number < $before)
WITH j, CASE WHEN $dead[j.id] IS NULL THEN properties(j) ELSE j {.*, status: 'failed', error: $dead[j.id]} END AS job
WHERE $statuses IS NULL OR job.status IN $statuses
RETURN job ORDER BY j.number DESC LIMIT $limit
"""
_STORED_RUN = f"(:Video {{key: $key}})-[:HAS_RUN|KEEPS]->(r:Run {{source: '{MODEL}'}} WHERE r.made_from IS NULL)"
# A job may replace only `known_run`: the run that was stored when it was `asked` for, or else its own.
_QUEUE = f"""{TAKE_TURNS}
MERGE (j:Job {{id: $id}}) WITH s, j WHERE j.status IS NULL OR j.status <> 'running'
SET s.jobs = coalesce(s.jobs, 0) + 1
WITH s, j, j.asked AS asked, j.known_run AS known, CASE j.status WHEN 'queued' THEN j.number ELSE s.jobs END AS number
OPTIONAL MATCH {_STORED_RUN}
SET j = {{id: $id, number: number, video: $video, video_key: $key, status: 'queued', created: $created,
  asked: CASE WHEN $anew THEN s.jobs ELSE coalesce(asked, 0) END,
  known_run: CASE WHEN $anew OR known IS NULL THEN coalesce(r.id, '') ELSE known END}}
"""
# Jobs from before `known_run` was kept have only their time.
_OVERTAKEN = f"""
MATCH (j:Job {{id: $id}}), {_STORED_RUN} WHERE coalesce(j.known_run <> r.id, r.created > j.created)
RETURN EXISTS {{
  (maker:Job {{video_key: $key, known_run: r.id}})
  WHERE maker.status IN ['done', 'partial'] AND maker.skipped IS NULL
    AND coalesce(maker.asked, maker.number) < coalesce(j.asked, j.number)
}}
"""
_DISMISS = (
    "MATCH (j:Job {id: $id}) SET j.id = j.id WITH j WHERE NOT j.status IN ['queued', 'running'] DELETE j RETURN 1"
)
_WAITING = """
MATCH (j:Job {status: 'queued'}) WHERE $ids IS NULL OR j.id IN $ids RETURN j.id ORDER BY j.number
"""
_CLAIM = f"""{TAKE_TURNS}
MATCH (j:Job {{id: $id}}) SET j.id = j.id WITH j
WHERE j.status = 'queued' AND NOT EXISTS {{ (:Job {{video_key: j.video_key, status: 'running'}}) }}
SET j.status = 'running', j.attempt = $attempt, j.heartbeat = timestamp() RETURN j.video
"""
_RUNNING = "MATCH (j:Job {status: 'running'}) RETURN j.id, j.attempt, j.video, timestamp() - j.heartbeat"
_CANCEL = """
MATCH (j:Job) WHERE j.id IN $ids SET j.id = j.id WITH j WHERE j.status IN $statuses SET j.status = 'cancelled'
"""


class WouldReplace(InputError):
    """The job would replace a run that was stored after the job was made."""


class JobQueue:
    """All who share the home see at once that a worker has died, since it locks a file for as long as it runs a job.

    It also keeps touching another, which shows that it is not frozen even while Neo4j is slow.
    """

    def __init__(self, connection: Connection, home: Path) -> None:
        self._connection = connection
        self._folder = home / "jobs"

    def find(
        self,
        ids: Sequence[str] | None = None,
        statuses: Sequence[JobStatus] | None = None,
        before: int | None = None,
        limit: int = 2**31,
    ) -> list[Job]:
        """The newest first. before: only those with a lower number."""
        dead = self.fail_the_dead()
        wanted = None if statuses is None else [status.value for status in statuses]
        rows = self._connection.read(_LIST, ids=ids, statuses=wanted, before=before, limit=limit, dead=dead)
        return [_job_from(node) for (node,) in rows]

    def get(self, job_id: str) -> Job:
        if found := self.find([job_id]):
            return found[0]
        raise NotFoundError(f"There is no job '{job_id[:40]}'. `graphkb jobs` lists them.")

    def active(self, ids: Sequence[str]) -> set[str]:
        """Those of the jobs that are queued or running."""
        return {job.id for job in self.find(ids, [JobStatus.QUEUED, JobStatus.RUNNING])}

    def request(self, job_id: str) -> dict[str, Any] | None:
        """None for a job that was created in another home."""
        try:
            return json.loads(self._file(job_id).read_bytes())
        except FileNotFoundError:
            return None

    def submit(self, requests: Sequence[tuple[str, dict[str, Any]]]) -> list[Job]:
        """Queue each video with its request. Asking again for the same video and paths uses the same job."""
        with self._turn():
            self.fail_the_dead()
            ids = list(dict.fromkeys(self._submit(video, request) for video, request in requests))
        jobs = {job.id: job for job in self.find(ids)}
        return [jobs[job_id] for job_id in ids if job_id in jobs]

    def cancel(self, ids: Sequence[str], running_too: bool = True) -> None:
        self._connection.write(_CANCEL, ids=ids, statuses=["queued", "running"] if running_too else ["queued"])

    def retry(self, job_id: str, replace: bool = False) -> Job:
        """Queue a job again, unless it is done or under way. replace: whatever run is now stored under its id."""
        with self._turn():
            job = self.get(job_id)
            if job.status is JobStatus.DONE or job.status.is_active:
                return job
            if (request := self.request(job.id)) is None:
                raise InputError(f"Job {job.id} was created with another GRAPHKB_HOME, which alone knows its files.")
            if replace:
                self._save(job.id, request | {"may_replace": True})
            elif self._connection.read(_OVERTAKEN, id=job.id, key=video_key(job.video)):
                raise WouldReplace(OVERTAKEN.format(job.video))
            self._queue(job.id, job.video, anew=replace)
        return self.get(job.id)

    def check_may_replace(self, claim: Claim) -> None:
        """Refuse if a run was stored while the job waited, other than by a job that was asked for before it."""
        if self._connection.read(_OVERTAKEN, id=claim.job, key=video_key(claim.video)) == [[False]]:
            raise WouldReplace(OVERTAKEN.format(claim.video))

    def dismiss(self, job_id: str) -> Job:
        """Remove a job that has ended, and return it. Its video's run stays."""
        with self._turn():
            job = self.get(job_id)
            if not self._connection.write(_DISMISS, id=job.id):
                raise InputError(f"Job {job.id} has not ended. Cancel it first.")
            self._remove_files(job.id)
        return job

    def waiting(self, ids: Sequence[str] | None = None) -> Iterator[str]:
        """The queued jobs that a worker of this home can run, the oldest first."""
        return (job_id for (job_id,) in self._connection.read(_WAITING, ids=ids) if self._file(job_id).exists())

    @contextmanager
    def claim(self, ids: Sequence[str] | None = None) -> Iterator[Claim | None]:
        """Hold the oldest waiting job, if there is one whose video nobody is working on."""
        self.fail_the_dead()
        for job_id in self.waiting(ids):
            attempt = secrets.token_hex(8)  # with its own lock, so that a frozen worker's is in nobody's way
            try:
                with FileLock(self._sign(job_id, attempt, "lock")):
                    if claim := self._claim(job_id, attempt):
                        yield claim
                        return
            finally:
                for kind in ("lock", "pulse"):
                    self._sign(job_id, attempt, kind).unlink(missing_ok=True)
        yield None

    def pulse(self, claim: Claim) -> None:
        self._leave(claim, "pulse")

    def blame_the_disk(self, claim: Claim) -> None:
        """Neo4j cannot be told why the job ended, but an empty file needs no room."""
        self._leave(claim, "full")

    def forget(self, video: str) -> bool:
        """Remove a video's jobs, which stops a running one. Returns whether it had any."""
        statement = "MATCH (j:Job {video_key: $key}) WITH j, j.id AS id DELETE j RETURN id"
        with self._turn():  # or a retry could bring one back
            removed = self._connection.write(statement, key=video_key(video))
            for (job_id,) in removed:
                self._remove_files(job_id)
        return bool(removed)

    def fail_the_dead(self) -> dict[str, str]:
        """End each running job whose worker is gone or frozen. Returns the causes that this account may not write."""
        unwritten = {}
        for job_id, attempt, video, silence in self._connection.read(_RUNNING):
            if cause := self._cause_of_death(job_id, attempt, silence / 1000):
                try:
                    Claim(job_id, attempt, video, {}).report(self._connection, status="failed", error=cause)
                except StoreReadOnly:
                    unwritten[job_id] = cause
        return unwritten

    def _cause_of_death(self, job_id: str, attempt: str, silence: float) -> str | None:
        if not self._file(job_id).exists():
            return INTERRUPTED if silence > LEASE else None
        if not _is_locked(self._sign(job_id, attempt, "lock")):
            return DISK_FULL if self._sign(job_id, attempt, "full").exists() else INTERRUPTED
        with suppress(FileNotFoundError):
            silence = min(silence, time.time() - self._sign(job_id, attempt, "pulse").stat().st_mtime)
        return FROZEN if silence > SILENCE else None

    def _leave(self, claim: Claim, kind: str) -> None:
        with suppress(OSError):  # a cluster's node has no such folder
            self._sign(claim.job, claim.attempt, kind).touch()

    def _sign(self, job_id: str, attempt: str, kind: str) -> Path:
        return self._file(job_id).with_suffix(f".{Path(attempt).name}.{kind}")

    def _submit(self, video: str, request: dict[str, Any]) -> str:
        statement = "MATCH (j:Job {video_key: $key}) RETURN j.id, j.status ORDER BY j.number DESC"
        job_id = secrets.token_hex(5)
        for other, status in self._connection.read(statement, key=video_key(video)):
            earlier = self.request(other)
            if earlier and earlier["paths"] == request["paths"] and (status != "running" or earlier == request):
                job_id = other
                break
        self._save(job_id, request)
        self._queue(job_id, video, anew=True)
        return job_id

    def _save(self, job_id: str, request: dict[str, Any]) -> None:
        with replacing(self._file(job_id)) as unfinished:
            unfinished.write_text(json.dumps(request))

    def _remove_files(self, job_id: str) -> None:
        for path in self._folder.glob(f"{glob.escape(self._file(job_id).stem)}.*"):
            path.unlink(missing_ok=True)

    def _queue(self, job_id: str, video: str, anew: bool) -> None:
        created = datetime.now(UTC).isoformat(timespec="seconds")
        self._connection.write(_QUEUE, id=job_id, video=video, key=video_key(video), created=created, anew=anew)

    def _claim(self, job_id: str, attempt: str) -> Claim | None:
        with self._turn():
            request = self.request(job_id)
            if request and (rows := self._connection.write(_CLAIM, id=job_id, attempt=attempt)):
                return Claim(job_id, attempt, rows[0][0], request)
        return None

    def _turn(self) -> FileLock:
        """So that no request changes while its job is being claimed."""
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        return FileLock(self._folder / "lock")

    def _file(self, job_id: str) -> Path:
        return self._folder / f"{Path(job_id).name}.json"


def _is_locked(path: Path) -> bool:
    with suppress(Timeout), FileLock(path, blocking=False):
        return False
    return True


def _job_from(node: dict[str, Any]) -> Job:
    values = {field.name: node[field.name] for field in fields(Job) if field.name in node}
    if node["status"] != "running":
        values.pop("seconds_left", None)
    values["status"] = JobStatus(node["status"])
    return Job(**values)
