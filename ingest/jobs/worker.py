"""Running jobs in this process."""

import logging
import threading
import time
from typing import Any

from graphkb.errors import InputError, MediaError, StoreError, StoreUnreachable
from graphkb.ingest import pipeline
from graphkb.ingest.pipeline import Progress
from graphkb.ingest.settings import Settings
from graphkb.models.devices import describe
from graphkb.models.predictor import Predictor
from graphkb.store.claim import Claim, ClaimLost
from graphkb.store.jobs import WouldReplace
from graphkb.store.store import Store

log = logging.getLogger(__name__)
_BEAT = 1.0  # seconds


class Worker:
    """It loads each model once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._predictors: dict[tuple[str, str, str | None], Predictor] = {}

    def predictor(self, settings: Settings) -> Predictor:
        key = (settings.model, settings.device, settings.relations)
        if key not in self._predictors:
            predictor = self._predictors[key] = Predictor(*key)
            log.info("Using the %s model on %s.", predictor.name, describe(predictor.device))
        return self._predictors[key]

    def run(self, claim: Claim, progress: Progress | None = None) -> None:
        """A failure is recorded on the job. Only a store that cannot be told of it raises."""
        try:
            with _Heartbeat(self._store, claim, progress) as heartbeat:
                predictor = self.predictor(Settings(**claim.request["settings"]))
                heartbeat.state = {"device": predictor.device}
                claim.report(self._store.connection, **heartbeat.state)
                pipeline.ingest(self._store, predictor, claim, heartbeat.advance)
        except ClaimLost:
            pass
        except StoreUnreachable:
            raise
        except Exception as error:
            claim.report(self._store.connection, status="failed", error=_cause(claim, error))


class _Heartbeat:
    """Writes a job's progress, and stops its work once the claim is lost."""

    def __init__(self, store: Store, claim: Claim, progress: Progress | None) -> None:
        self._store, self._claim, self._progress = store, claim, progress
        self.state: dict[str, Any] = {}
        self._started = 0.0
        self._is_lost, self._ended = False, threading.Event()

    def __enter__(self) -> "_Heartbeat":
        threading.Thread(target=self._beat, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()

    def advance(self, video: str, done: int, expected: int) -> None:
        if self._is_lost:
            raise ClaimLost
        if done == 1:
            self._started = time.monotonic()
        left = (time.monotonic() - self._started) * (expected - done) / (done - 1) if done > 1 else None
        self.state = {"frames_done": done, "frames_expected": expected, "seconds_left": left and round(left, 1)}
        if self._progress:
            self._progress(video, done, expected)

    def _beat(self) -> None:
        while not self._is_lost and not self._ended.wait(_BEAT):
            try:
                self._is_lost = not self._claim.report(self._store.connection, **self.state)
            except StoreError:
                continue  # the work itself fails if the store stays away


def _cause(claim: Claim, error: Exception) -> str:
    """For anyone who can query the store, so it holds no path, file name or address."""
    if isinstance(error, MediaError):
        names = [path.rpartition("/")[2] for path in claim.request["paths"]]
        is_part = len(names) > 1 and error.name in names
        return f"Part {names.index(error.name) + 1}: {error.cause}" if is_part else error.cause
    if isinstance(error, WouldReplace):
        return str(error)
    is_expected = isinstance(error, InputError | StoreError)
    log.error("%s: %s", claim.video, error, exc_info=None if is_expected else error)
    if isinstance(error, StoreError):
        return "The store did not take its run. The worker's log has the details."
    what = "The worker cannot use its model, device or file" if is_expected else f"It met a {type(error).__name__}"
    return f"{what}. The worker's log has the details."
