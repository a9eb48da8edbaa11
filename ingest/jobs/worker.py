"""Running jobs in this process."""

import errno
import logging

from graphkb.errors import InputError, MediaError, StoreError, StoreUnreachable
from graphkb.ingest import pipeline
from graphkb.ingest.jobs.attempt import Attempt, Stalled
from graphkb.ingest.pipeline import Progress
from graphkb.ingest.settings import AUTO, Settings
from graphkb.models.devices import choose_device, describe
from graphkb.models.predictor import Predictor, WrongProcedure
from graphkb.store.claim import Claim, ClaimLost
from graphkb.store.jobs import DISK_FULL, WouldReplace
from graphkb.store.local import DiskFull
from graphkb.store.store import Store

log = logging.getLogger(__name__)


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

    def check(self, settings: Settings) -> None:
        """Refuse a wrong model, method or device before any job is made."""
        if settings.model == AUTO and not settings.relations:
            choose_device(settings.device)  # the model may be a stored run's, or not be needed
        else:
            self.predictor(settings)

    def run(self, claim: Claim, progress: Progress | None = None) -> None:
        """A failure is recorded on the job. Only a store that cannot be told of it raises."""
        attempt = Attempt(self._store, claim, progress)

        def load(settings: Settings) -> Predictor:
            with attempt.loading_a_model():
                return self.predictor(settings)

        try:
            attempt.run(lambda: pipeline.ingest(self._store, load, claim, attempt.advance))
        except ClaimLost:
            pass
        except DiskFull:
            self._store.jobs.blame_the_disk(claim)
            raise
        except StoreUnreachable:
            raise
        except Exception as error:
            claim.report(self._store.connection, status="failed", error=_cause(claim, error))
        finally:
            if attempt.is_given_up:
                self._predictors = {}  # one may be what is stuck


def _cause(claim: Claim, error: Exception) -> str:
    """For anyone who can query the store, so it holds no path, file name or address."""
    if isinstance(error, MediaError):
        names = [path.rpartition("/")[2] for path in claim.request["paths"]]
        is_part = len(names) > 1 and error.name in names
        return f"Part {names.index(error.name) + 1}: {error.cause}" if is_part else error.cause
    if isinstance(error, WouldReplace | WrongProcedure | Stalled):
        return str(error)
    is_expected = isinstance(error, InputError | StoreError)
    log.error("%s: %s", claim.video, error, exc_info=None if is_expected else error)
    if any(getattr(each, "errno", None) in (errno.ENOSPC, errno.EDQUOT) for each in (error, error.__cause__)):
        return DISK_FULL
    if isinstance(error, StoreError):
        return "The store did not take its run. The worker's log has the details."
    what = "The worker cannot use its model, device or file" if is_expected else f"It met a {type(error).__name__}"
    return f"{what}. The worker's log has the details."
