"""A worker's hold on a running job. Once the job is cancelled or taken over, nothing that the worker writes appears."""

from dataclasses import dataclass
from typing import Any

from neo4j import ManagedTransaction

from graphkb.errors import StoreError
from graphkb.records import Run
from graphkb.store.connection import Connection

# The SET takes the job's lock before its status is read.
_IF_HELD = """
MATCH (j:Job {id: $id}) SET j.id = j.id WITH j WHERE j.status = 'running' AND j.attempt = $attempt
SET j += $changes, j.heartbeat = timestamp() RETURN true
"""


class ClaimLost(StoreError):
    def __init__(self) -> None:
        super().__init__("The job was cancelled, or another worker took it over.")


@dataclass(frozen=True)
class Claim:
    job: str
    attempt: str
    video: str
    request: dict[str, Any]

    def report(self, connection: Connection, **changes: Any) -> bool:
        """Change the job's fields and show that its worker lives. False if the claim is lost."""
        return bool(connection.write(_IF_HELD, id=self.job, attempt=self.attempt, changes=changes))

    def check(self, transaction: ManagedTransaction, **changes: Any) -> None:
        """Let a transaction commit only while the claim holds."""
        if not transaction.run(_IF_HELD, id=self.job, attempt=self.attempt, changes=changes).values():
            raise ClaimLost


def outcome(run: Run) -> dict[str, Any]:
    """The fields of the job that ends with this run."""
    stopped_at = run.provenance.get("stopped_at")
    ended = {"status": "done", "frames_expected": run.frames} if stopped_at is None else {"status": "partial"}
    return ended | {"frames_done": run.frames, "stopped_at": stopped_at, "known_run": run.id}
