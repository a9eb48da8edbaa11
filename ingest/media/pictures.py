"""The one way to a stored video's pixels. It withholds out-of-body time, and keeps a few decoders open."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

import numpy as np

from graphkb import intervals
from graphkb.errors import InputError, NotFoundError
from graphkb.ingest.media.decoder import SLACK
from graphkb.ingest.media.files import Media, open_media, stored_files
from graphkb.ingest.media.pixels import Picture
from graphkb.ingest.media.shared_images import SharedImages
from graphkb.media_index import MediaFile, MediaIndex
from graphkb.records import Video
from graphkb.store.snapshot import Snapshot
from graphkb.times import format_time

_MOST_OPEN = 4


class Withheld(NotFoundError):
    def __init__(self, video: Video, time: float) -> None:
        super().__init__(f"{video.id} is out of the body at {format_time(time)}, so its picture is withheld.")


class Pictures:
    """Any number of threads may read at once."""

    def __init__(self, index: MediaIndex) -> None:
        self._index = index
        self.shared = SharedImages(index)
        self._idle: list[tuple[list[MediaFile], Media]] = []  # the least recently used first
        self._lock = threading.Lock()

    def close(self) -> None:
        with self._lock:
            while self._idle:
                self._idle.pop()[1].close()

    def read(self, snapshot: Snapshot, video_id: str, time: float, width: int | None = None) -> np.ndarray:
        return self.picture(snapshot, video_id, time, width).image

    def picture(self, snapshot: Snapshot, video_id: str, time: float, width: int | None = None) -> Picture:
        video = snapshot.video(video_id)
        withheld = self._withheld(snapshot, video)
        if intervals.holds(withheld, time):
            raise Withheld(video, time)
        files = stored_files(self._index, video)
        try:
            with self._borrowed(files, time) as media:
                picture = media.picture(time, width)
        except (InputError, OSError) as error:  # its message may name the file
            raise NotFoundError(f"{video.id} has no picture at {format_time(time)}.") from error
        if intervals.overlaps(
            withheld, picture.time + SLACK, picture.time + picture.duration - SLACK
        ):  # it can be later
            raise Withheld(video, time)
        return picture

    def withholding(self, snapshot: Snapshot, video_id: str) -> Callable[[float, float], bool]:
        """What tells whether the frame from a start to an end is withheld. It decodes only just before such time."""
        withheld = self._withheld(snapshot, snapshot.video(video_id))

        def is_refused(time: float) -> bool:
            try:
                self.read(snapshot, video_id, time, width=16)
            except NotFoundError as error:
                return isinstance(error, Withheld)
            return False

        def lead_in(start: float) -> intervals.Interval:
            """A time's picture is the next frame, which after a dropout can be much later."""
            margin = 1.0
            while margin < start and is_refused(start - margin):
                margin *= 2
            return start - margin, start

        doubtful = intervals.union(lead_in(start) for start, _ in withheld)
        return lambda start, end: (
            intervals.holds(withheld, start)
            or intervals.overlaps(withheld, start, end)
            or (intervals.holds(doubtful, start) and is_refused(start))
        )

    def _withheld(self, snapshot: Snapshot, video: Video) -> list[intervals.Interval]:
        shared = self.shared.hidden_elsewhere(snapshot, video.parts[0].hash) if video.parts else []
        return intervals.union([*(video.out_of_body or []), *shared])

    @contextmanager
    def _borrowed(self, files: list[MediaFile], time: float) -> Iterator[Media]:
        with self._lock:
            fitting = (idle for idle in self._idle if idle[0] == files)
            if nearest := min(fitting, key=lambda idle: idle[1].seconds_to(time), default=None):
                self._idle.remove(nearest)
        media = nearest[1] if nearest else open_media(files)
        try:
            yield media
        except BaseException:
            media.close()
            raise
        with self._lock:
            self._idle.append((files, media))
            if len(self._idle) > _MOST_OPEN:
                self._idle.pop(0)[1].close()
