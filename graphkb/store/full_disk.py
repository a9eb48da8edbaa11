"""Telling that the disk under graphkb's own Neo4j is full, and mending what that does to its logs."""

import os
import re
import shutil
from bisect import bisect_left
from pathlib import Path

_ROOM_TO_START = 8 * 2**20
_SYMPTOMS = re.compile("No space left|quota exceeded|File too large", re.IGNORECASE)
_LONGEST_REPEAT = 8 * 2**20  # more than Neo4j's write buffer
_SHORTEST_REPEAT = 16  # a commit's last bytes are its time and checksum, so that many never recur


def is_full(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < _ROOM_TO_START


def has_no_room(folder: Path) -> bool:
    return shutil.disk_usage(folder).free < 2**16


def is_cause_of(failure: str) -> bool:
    return bool(_SYMPTOMS.search(failure))


def disk_of(folder: Path) -> str:
    return f"The store's disk, at {next(filter(os.path.ismount, [folder, *folder.parents]))},"


def advice(folder: Path) -> str:
    return f"{disk_of(folder)} is full. Free some space, and run the command again. What was stored before is kept."


def mend_logs(transactions: Path) -> bool:
    """Whether any was mended. Neo4j must not be running.

    As it shuts down after a write that failed half way, Neo4j appends that half a second time, and can then no longer
    read the log. Without the repeat the log merely ends early, as after a power cut. No other damage is touched.
    """
    newest = [
        max(logs, key=lambda path: int(path.suffix[1:]))
        for database in transactions.glob("*")
        for name in ("neostore.transaction.db", "checkpoint")
        if (logs := [path for path in database.glob(f"{name}.*") if path.suffix[1:].isdecimal()])
    ]
    return sum(map(_cut_repeat, newest)) > 0


def _cut_repeat(log: Path) -> bool:
    """Remove the longest ending that the log already holds further up."""
    size = log.stat().st_size
    with log.open("rb") as file:
        file.seek(max(0, size - 2 * _LONGEST_REPEAT))
        end = file.read()
    length = bisect_left(range(1, len(end)), True, key=lambda n: end.find(end[-n:], 0, -n) < 0)
    if len(end[len(end) - length :].strip(b"\0")) < _SHORTEST_REPEAT:
        return False
    os.truncate(log, size - length)
    return True
