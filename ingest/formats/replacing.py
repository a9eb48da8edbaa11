"""An import takes the place of what its source stored before, so a partial file must not pass for a whole one."""

import math
from collections.abc import Iterable

from graphkb import intervals
from graphkb.errors import InputError
from graphkb.ingest.formats.reading import Request
from graphkb.intervals import Interval
from graphkb.records import Phase, Run
from graphkb.scene import SceneGraph
from graphkb.timeline.sightings import Sightings
from graphkb.times import format_time


def replace_run(request: Request, run: Run, scenes: Iterable[SceneGraph]) -> None:
    # Out of sight until the import ends, and it fills in the run's spans.
    request.update.add_run(run, scenes, Sightings.smoothed if run.is_model and not run.stills else None)
    stored = request.before.find_video(run.video)
    if request.replace or not (old := stored and stored.recorded_by(run.source)):
        return
    ends = [(each.spans[0][0], each.spans[-1][1]) for each in (old, run)]
    is_retimed = run.frames == old.frames and (ends[0][0] == ends[1][0] or _is_rescaled(ends[:1], ends[1:]))
    if not is_retimed and (2 * run.frames < old.frames or _loses_time(old.spans, run.spans)):
        stored_size, size = (f"{each.frames} frames, {_extent(each.spans)}" for each in (old, run))
        request.losses.append(f"{old.video}'s {run.source} run ({stored_size} stored; {size} here)")


def replace_phases(request: Request, video: str, source: str, phases: list[Phase]) -> None:
    stored = request.before.find_video(video)
    if stored and not request.replace:
        old, new = (
            [(phase.start, phase.end) for phase in each] for each in (stored.phase_sources.get(source, []), phases)
        )
        # One phase that is cut short looks like one phase at another rate.
        is_retimed = (len(new) > 1 or request.fps) and _is_rescaled(old, new)
        if not is_retimed and _loses_time(intervals.union(old), intervals.union(new)):
            request.losses.append(f"{stored.id}'s {source} phases ({_extent(old)} stored; {_extent(new)} here)")
    request.update.set_phases(video, source, phases)


def refuse_losses(request: Request) -> None:
    if request.losses:
        more = f" and {len(request.losses) - 3} more" if len(request.losses) > 3 else ""
        raise InputError(
            f"{request.path} holds only part of {', '.join(request.losses[:3])}{more}. The rest would be lost, so "
            "nothing was imported. Import the whole, or pass --replace to keep only this part."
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
