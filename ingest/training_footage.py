"""Pictures for frame labels, read only when they are wanted; and the frame labels that the store holds."""

import logging
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from typing import NamedTuple

import numpy as np

from graphkb import intervals
from graphkb.errors import InputError, NotFoundError
from graphkb.ingest.media.files import Media, open_media, stored_files
from graphkb.ingest.media.images import ImageFolder
from graphkb.ingest.media.pictures import Pictures
from graphkb.models.training import splits
from graphkb.models.training.frames.labels import Footage, FrameLabels, frames_at
from graphkb.models.training.labels.samples import held
from graphkb.procedures import Procedure
from graphkb.records import MODEL, Need, Run, Video
from graphkb.store.hidden_time import hidden_time
from graphkb.store.snapshot import Snapshot
from graphkb.store.store import Store
from graphkb.timeline import rule
from graphkb.timeline.segments import time_of

log = logging.getLogger(__name__)
_LATEST_PICTURE = 0.5  # seconds after its label. After a dropout, a video's next picture can be much later.


class Recording(NamedTuple):
    media: Media
    lead: float = 0.0  # the seconds by which its clock is ahead of the labels'

    def times(self) -> list[float]:
        """Of one picture a second, on the labels' clock."""
        if not isinstance(self.media, ImageFolder):
            return [float(second) for second in range(math.ceil(self.media.duration))]
        firsts = {int(time - self.lead): time - self.lead for time in reversed(self.media.times)}
        return sorted(firsts.values())

    def pictures(self, times: Iterable[float]) -> Iterator[tuple[float, np.ndarray]]:
        """The part that ingestion shows the model, at the size of training, which also undoes any stretching."""
        with closing(self.media):
            left, top, right, bottom = self.media.window()
            for time in times:
                with suppress(NotFoundError):
                    taken, _, image = self.media.picture(time + self.lead)
                    height, width, _ = image.shape
                    rows, columns = (
                        slice(round(top * height), round(bottom * height)),
                        slice(round(left * width), round(right * width)),
                    )
                    if abs(taken - self.lead - time) < _LATEST_PICTURE:
                        yield time, held(image[rows, columns])


def stored_frame_labels(
    store: Store, videos: Sequence[str], source: str | None, hold_out: Sequence[str], procedure: Procedure | None
) -> FrameLabels:
    """What the labels say of instruments, resolved by the timeline's rule, in the videos that have media."""

    def read(snapshot: Snapshot) -> FrameLabels:
        snapshot.check_source(source)
        held_out, footage, procedures = stored_hold_out(snapshot, hold_out), [], set()
        for video in {
            video.id: video for video in (map(snapshot.video, videos) if videos else snapshot.videos)
        }.values():
            runs = [run for run in video.runs_from(source) if run.source != MODEL]
            if not any(run.names for run in runs):
                if videos:
                    raise InputError(f"{video.id} has no labels of instruments{f' from {source}' if source else ''}.")
            elif splits.operation_of(video.id) not in held_out:
                try:
                    footage.append(_footage(store, snapshot, video, runs))
                    procedures.add(video.procedure)
                except NotFoundError as error:
                    log.warning("%s Its labels are left out.", error)
        if len(procedures) > 1 and not procedure:
            raise InputError(f"The videos are of {' and '.join(sorted(procedures))}. Choose some with --video.")
        own = next((snapshot.catalogue.procedures[name] for name in procedures), None)
        return FrameLabels(footage, procedure or own, held_out)

    return store.read(read)


def stored_hold_out(snapshot: Snapshot, names: Sequence[str]) -> frozenset[str]:
    return splits.held_out(names, (splits.operation_of(video.id) for video in snapshot.videos))


def _footage(store: Store, snapshot: Snapshot, video: Video, ranked: list[Run]) -> Footage:
    recording = Recording(open_media(stored_files(store.media, video)))
    events = rule.resolve_events(ranked, [event for own in snapshot.events(ranked) for event in own])
    # A video in which an instrument never shows is evidence too, so the names come from the whole store.
    names = {name for run in snapshot.catalogue.runs if not run.is_model for name in run.instruments}
    present = {name: time_of(event for event in events if event.key == name) for name in sorted(names)}
    absent = {name: intervals.subtract(rule.covered(ranked, Need.for_key(name)), present[name]) for name in present}
    hidden = hidden_time(snapshot, video.runs)
    with closing(Pictures(store.media)) as pictures:
        is_withheld = pictures.withholding(snapshot, video.id)
        times = [
            time
            for time in recording.times()
            if not intervals.holds(hidden, time)
            and not is_withheld(max(0.0, time - _LATEST_PICTURE), time + 2 * _LATEST_PICTURE)
        ]
    return Footage(splits.operation_of(video.id), frames_at(times, present, absent), recording.pictures)
