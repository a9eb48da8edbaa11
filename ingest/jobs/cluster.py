"""Spreading a batch of jobs over a Ray cluster. This process holds the claims, and the nodes do the work."""

import logging
import os
import socket
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from graphkb.errors import GraphKBError, InputError, StoreError
from graphkb.ingest.jobs import remote, running
from graphkb.ingest.pipeline import Progress
from graphkb.ingest.settings import Settings, WorkOrder
from graphkb.records import JobStatus
from graphkb.store.claim import Claim
from graphkb.store.jobs import INTERRUPTED, SILENCE
from graphkb.store.store import Store

os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
try:
    import ray
    from ray.exceptions import RayError, RayTaskError
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy
except ImportError as error:
    raise InputError("--ray needs Ray. Install graphkb with its extra: pip install '.[ray]'") from error

log = logging.getLogger(__name__)
_CORES_A_WORKER = 8  # without a GPU; one pipeline keeps about this many busy
_MOST_DEATHS = 2  # of workers, under one job
_CHECK_SECONDS = 90


class Place(NamedTuple):
    """Where one worker runs, and what it takes."""

    node: str
    name: str
    cpus: int
    gpus: int

    def options(self) -> dict[str, Any]:
        on_the_node = NodeAffinitySchedulingStrategy(self.node, soft=False)
        return {"num_cpus": self.cpus, "num_gpus": self.gpus, "scheduling_strategy": on_the_node}


def places(nodes: list[dict[str, Any]], device: str) -> list[Place]:
    """A worker for each GPU, if there are any. Mixing devices would mix models, under `auto`."""
    on_gpus, on_cpus = [], []
    for node in (node for node in nodes if node["Alive"]):
        cpus, gpus = (int(node["Resources"].get(name, 0)) for name in ("CPU", "GPU"))
        shares = max(1, cpus // _CORES_A_WORKER) if cpus else 0
        on_gpus += [Place(node["NodeID"], node["NodeName"], cpus // gpus, 1) for _ in range(gpus)]
        on_cpus += [Place(node["NodeID"], node["NodeName"], cpus // shares, 0) for _ in range(shares)]
    if found := {"cpu": on_cpus, "cuda": on_gpus}.get(device, on_gpus or on_cpus):
        return found
    raise InputError(f"The Ray cluster has no {'GPU' if device == 'cuda' else 'CPU'}.")


class Cluster:
    """A thread for each worker claims a job, and waits while that worker runs it."""

    def __init__(self, store: Store, settings: Settings, progress: Progress | None) -> None:
        self._store, self._settings, self._progress = store, settings, progress
        self._open_ids: list[str] = []
        self._held: set[str] = set()
        self._deaths: Counter[str] = Counter()
        self._feeders: list[Future[None]] = []
        self._is_ready, self._has_ended = threading.Event(), threading.Event()

    @contextmanager
    def started(self, address: str, orders: Sequence[WorkOrder]) -> Iterator["Cluster"]:
        """Entered once every node has been checked, and one has loaded the models."""
        with _connected(address):
            chosen = places(ray.nodes(), self._settings.device)
            self._check(chosen, [path.absolute() for order in orders for path in order.paths])
            with ThreadPoolExecutor(len(chosen)) as pool:
                try:
                    self._feeders = [pool.submit(self._feed, place) for place in chosen]
                    while not self._is_ready.wait(running.POLL):
                        self._raise_if_stuck()
                    yield self
                finally:
                    self._has_ended.set()
                    with suppress(StoreError):
                        self._store.jobs.cancel(list(self._held))

    def work(self, open_ids: list[str]) -> None:
        """For `see_through`."""
        self._open_ids = open_ids
        self._raise_if_stuck()
        if self._progress:
            for job in self._store.jobs.find(list(self._held), [JobStatus.RUNNING])[-1:]:
                self._progress(job.video, job.frames_done, job.frames_expected or job.frames_done)

    def _raise_if_stuck(self) -> None:
        ended = [feeder.result() for feeder in self._feeders if feeder.done()]
        if len(ended) == len(self._feeders):
            raise GraphKBError("Every Ray worker has stopped. Run the command again to go on.")

    def _check(self, chosen: list[Place], paths: list[Path]) -> None:
        address, model = self._store.connection.address, Path(self._settings.model)
        paths = paths + [model] * model.is_absolute()
        here, ask = remote.reach(address, paths), ray.remote(remote.reach)
        nodes = {place._replace(cpus=0, gpus=0) for place in chosen}
        for place, reply in [(place, ask.options(**place.options()).remote(address, paths)) for place in nodes]:
            try:
                problem = what_is_missing(here, ray.get(reply, timeout=_CHECK_SECONDS), paths)
            except RayError as error:
                problem = f"cannot run graphkb. Is it installed there? {_last_line(error)}"
            if problem:
                raise InputError(f"The Ray node {place.name} {problem}")

    def _feed(self, place: Place) -> None:
        """A worker that dies is replaced, for as long as its node lives."""
        while not self._has_ended.is_set():
            make: Any = ray.remote(remote.RemoteWorker).options(max_concurrency=2, **place.options())
            worker = make.remote(self._store.connection.address)
            try:
                if not self._load(worker, place):
                    return
                run = partial(self._run, worker)
                with suppress(RayError):
                    while not self._has_ended.is_set():
                        if not running.run_next(self._store, run, self._open_ids, JobStatus.CANCELLED):
                            self._has_ended.wait(running.POLL)
            finally:
                ray.kill(worker)

    def _load(self, worker: Any, place: Place) -> bool:
        loading = worker.load.remote(self._settings)
        while not ray.wait([loading], timeout=running.POLL)[0]:  # its share of the node may be in use for now
            if self._has_ended.is_set():
                return False
        try:
            log.info("The Ray node %s uses %s.", place.name, ray.get(loading))
        except RayTaskError as error:
            raise InputError(f"The Ray node {place.name} cannot load the model: {error.cause}") from error
        except RayError as error:
            log.warning("The Ray node %s is out of use. %s", place.name, _last_line(error))
            return False
        self._is_ready.set()
        return True

    def _run(self, worker: Any, claim: Claim) -> None:
        store, known = self._store, remote.media_entries(self._store, claim.video)
        self._held.add(claim.job)
        try:
            reply = worker.run.remote(claim, known)
            while not ray.wait([reply], timeout=SILENCE)[0]:
                if not _answers(worker):
                    ray.kill(worker)
            store.media.put_all(ray.get(reply))
        except RayError as error:
            self._deaths[claim.job] += 1
            log.warning("The worker for %s has stopped. %s", claim.video, _last_line(error))
            if self._deaths[claim.job] < _MOST_DEATHS:
                claim.report(store.connection, status="queued", frames_done=0)
            else:
                claim.report(store.connection, status="failed", error=INTERRUPTED)
            raise
        finally:
            self._held.discard(claim.job)
        store.forget_unused_media([content for content, _ in known])


def _answers(worker: Any) -> bool:
    """A frozen worker cannot end its own job."""
    return bool(ray.wait([worker.ping.remote()], timeout=SILENCE)[0])


def what_is_missing(here: remote.Reach, there: remote.Reach, paths: list[Path]) -> str | None:
    if there.version != here.version:
        return f"has graphkb {there.version}, and this machine has {here.version}. Install the same on both."
    if there.store_error:
        return f"cannot use the store. {there.store_error} Set NEO4J_URI to a server that every node can reach."
    # A file that cannot be read here either is just a bad file, and fails alone.
    sizes = zip(paths, here.sizes, there.sizes, strict=True)
    if unseen := [path for path, ours, theirs in sizes if ours is not None and theirs != ours]:
        more = f" or {len(unseen) - 1} more" if len(unseen) > 1 else ""
        return f"cannot read {unseen[0]}{more}. Every node needs the same files at the same paths."
    return None


@contextmanager
def _connected(address: str) -> Iterator[None]:
    if ray.is_initialized():  # by the calling program, which keeps its connection
        yield
        return
    host, _, port = address.rpartition(":")
    if address != "auto" and not (host and port.isdigit() and "/" not in host):
        raise InputError(f"--ray takes auto or the head node's HOST:PORT, not '{address}'.")
    try:
        if address != "auto":  # Ray itself would keep trying for minutes
            socket.create_connection((host.strip("[]"), int(port)), timeout=5).close()
        ray.init(address, logging_level=logging.ERROR)
    except (OSError, OverflowError, RuntimeError, ValueError) as error:
        advice = "Run this command on one of its nodes."
        raise InputError(
            f"Cannot join the Ray cluster at {address}: {_last_line(error).rstrip('.')}. {advice}"
        ) from error
    try:
        yield
    finally:
        ray.shutdown()


def _last_line(error: Exception) -> str:
    return str(error).strip().rpartition("\n")[2][:300]
