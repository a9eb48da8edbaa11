"""Out-of-body time follows an image into every folder that holds it, whatever that folder's rate or other images."""

import threading
from contextlib import suppress

from graphkb import intervals
from graphkb.errors import InputError
from graphkb.ingest.media.decoder import SLACK
from graphkb.ingest.media.files import identify_again
from graphkb.intervals import Interval
from graphkb.media_index import MediaIndex
from graphkb.store.catalogue import Catalogue
from graphkb.store.snapshot import Snapshot

_Timed = list[tuple[str, Interval]]  # each image's digest and time


class SharedImages:
    """Any number of threads may ask at once."""

    def __init__(self, index: MediaIndex) -> None:
        self._index, self._lock = index, threading.Lock()
        self._images: dict[str, _Timed] = {}
        self._catalogue: Catalogue | None = None
        self._times: dict[str, list[Interval]] = {}

    def hidden_elsewhere(self, snapshot: Snapshot, content: str) -> list[Interval]:
        """The times of those of its images that another folder hides. A video file has none."""
        if (entry := self._index.get(content)) and entry.stretches:
            return []
        with self._lock:
            if snapshot.catalogue is not self._catalogue:
                self._catalogue, self._times = snapshot.catalogue, {}
            if content not in self._times:
                hidden = {
                    digest
                    for other, times in snapshot.hidden_content().items()
                    if times and other != content
                    for digest, (start, end) in self._timed(other)
                    if intervals.holds(times, start) or intervals.overlaps(times, start + SLACK, end - SLACK)
                }
                own = self._timed(content) if hidden else []
                self._times[content] = intervals.union(time for digest, time in own if digest in hidden)
            return self._times[content]

    def _timed(self, content: str) -> _Timed:
        if content not in self._images:
            listed = self._index.images(content)
            entry = None if listed else self._index.get(content)
            # Stored by an earlier release or another machine. Even in a changed folder, the numbers keep their times.
            for place in entry.places if entry and not entry.stretches else []:
                with suppress(InputError):
                    listed = listed or self._index.images(identify_again(self._index, place)[0])
            if not listed:
                return []
            self._images[content] = [
                (digest, (round(number / listed.rate, 6), round((number + 1) / listed.rate, 6)))
                for number, digest in listed.digests
            ]
        return self._images[content]
