"""An import takes the place of what its source stored before, so a partial file must not pass for a whole one."""

import hashlib
import math
from collections.abc import Iterable, Sequence
from typing import NoReturn

from graphkb import intervals
from graphkb.errors import InputError
from graphkb.ingest.formats.reading import Request, listed
from graphkb.intervals import Interval
from graphkb.records import Phase, Run
from graphkb.scene import SceneGraph
from graphkb.timeline.segments import Segment
from graphkb.timeline.sightings import Sightings
from graphkb.times import format_time


def replace_run(request: Request, run: Run, scenes: Iterable[SceneGraph], events: list[Segment] | None = None) -> None:
    """events: where the file states them, and they are not to be worked out from the frames."""
    smoothing = Sightings.smoothed if run.is_model and not run.stills else None
    # Out of sight until the import ends, and it fills in the run's spans.
    request.update.add_run(run, scenes, smoothing if events is None else lambda _: events)
    stored = request.before.find_video(run.video)
    if request.replace or not (old := stored and stored.recorded_by(run.source)):
        return
    ends = [(each.spans[0][0], each.spans[-1][1]) for each in (old, run)]
    is_retimed = run.frames == old.frames and (ends[0][0] == ends[1][0] or _is_rescaled(ends[:1], ends[1:]))
    if not is_retimed and (2 * run.frames < old.frames or _loses_time(old.spans, run.spans)):
        stored_size, size = (f"{each.frames} frames, {_extent(each.spans)}" for each in (old, run))
        request.losses.append(f"{old.video}'s {run.source} run ({stored_size} stored; {size} here)")


def check_same_labels(request: Request, run: Run, scenes: list[SceneGraph]) -> None:
    """For a file that names no source: it may correct the stored run, but must not be someone else's labels.

    It is a correction if it has the same path, or agrees with at least half of what is stored.
    """

    def sightings(frames: Iterable[SceneGraph]) -> set[tuple[int, str]]:
        return {(int(scene.time), item.name) for scene in frames for item in scene.objects}

    # A digest, since a path may name a patient.
    run.provenance["file"] = hashlib.sha256(bytes(request.path.resolve())).hexdigest()[:16]
    stored = request.before.find_video(run.video)
    old = stored and stored.recorded_by(run.source)
    if not old or request.replace or old.provenance.get("file") == run.provenance["file"]:
        return
    before = sightings(request.before.scenes(old))
    if 2 * len(lost := before - sightings(scenes)) > len(before):
        names = listed(sorted({name for _, name in lost}))
        refuse_overwriting(request, f"{old.video}'s {run.source} run, and lacks most of its labels ({names})")


def replace_phases(request: Request, video: str, source: str, phases: Sequence[Phase | Segment]) -> None:
    stored = request.before.find_video(video)
    if stored and not request.replace:
        old, new = (
            [(phase.start, phase.end) for phase in each] for each in (stored.phase_sources.get(source, []), phases)
        )
        # One phase that is cut short looks like one phase at another rate.
        is_retimed = (len(new) > 1 or request.fps) and _is_rescaled(old, new)
        if not is_retimed and _loses_time(intervals.union(old), intervals.union(new)):
            request.losses.append(
                f"{stored.id}'s phases from the source {source} ({_extent(old)} stored; {_extent(new)} here)"
            )
    request.update.set_phases(video, source, phases)


def refuse_losses(request: Request, takes_source: bool) -> None:
    if request.losses:
        other = "or add this as another source with --source NAME, " * takes_source
        raise InputError(
            f"{request.path} holds only part of {listed(request.losses, 3)}. The rest would be lost, so "
            f"nothing was imported. Import the whole, {other}or pass --replace to keep only this part."
        )


def refuse_overwriting(request: Request, what: str) -> NoReturn:
    raise InputError(
        f"{request.path} would take the place of {what}, so nothing was imported. To keep both, give the rows a source "
        "of their own: --source NAME. To drop what is stored, pass --replace."
    )


def _loses_time(old: list[Interval], new: list[Interval]) -> bool:
    """More than the second by which two copies of one file can differ."""
    return intervals.total(intervals.subtract(old, new)) > min(1.0, intervals.total(old) / 20)


def _is_rescaled(old: list[Interval], new: list[Interval]) -> bool:
    """Whether these are the same labels at another frame rate."""
    if not old or len(old) != len(new):
        return False
    scale = new[-1][1] / old[-1][1]
    pairs = (pair for spans in zip(old, new, strict=True) for pair in zip(*spans, strict=True))
    return all(math.isclose(scale * before, after, rel_tol=1e-5, abs_tol=1e-4) for before, after in pairs)


def _extent(spans: list[Interval]) -> str:
    return f"{format_time(spans[0][0])} to {format_time(spans[-1][1])}" if spans else "none"
