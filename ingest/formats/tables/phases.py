"""Phases from CSV or xlsx: a row for each, under any name."""

from itertools import pairwise

from graphkb.errors import InputError
from graphkb.ingest.formats.datasets.cholec80 import END_WORDS, last_phase_end
from graphkb.ingest.formats.naming import note_own_names, one_spelling, phase_name
from graphkb.ingest.formats.reading import Request, located
from graphkb.ingest.formats.replacing import refuse_overwriting, replace_phases
from graphkb.ingest.formats.tables.interval_rows import IntervalRow
from graphkb.ingest.formats.tables.labelled_rows import merged, read_labelled, segment_of, source_of
from graphkb.intervals import TOUCHING
from graphkb.records import MODEL, Video
from graphkb.timeline.segments import Segment, joined
from graphkb.times import format_time

SOURCE = "phases"
_HEADINGS = {
    "phase": [
        r"phase_?(name|label)",
        r"(surgical_|op_|operative_)?phases?",
        r"(step|stage)(_?name)?",
        r"label|class|annotation",
        r"name|key",
        r"phase_?(id|no|nr|number)",
    ]
}


def import_phases(request: Request) -> None:
    for video, rows in read_labelled(request, _HEADINGS, needs_ends=False).items():
        procedure, stored = request.update.procedure_of(video), request.before.find_video(video)
        said: dict[str, list[tuple[Segment, IntervalRow]]] = {}
        for row in rows:
            if "phase" not in row.values:
                raise InputError(f"{row.where} has no column called phase, step or label.")
            if row.time:  # a phase with no times did not happen
                source = source_of(request, row, SOURCE)
                with located(*row.place):
                    name = one_spelling(request, procedure, "phases", phase_name(procedure, row.values["phase"]))
                    said.setdefault(source, []).append((segment_of(row, "phase", name, source), row))
        for source, own in said.items():
            if not (own := _with_ends(own, stored)):
                raise InputError(f"{request.path} does not say when any phase of {video} ends.")
            phases = _in_turn(own, request.fps)
            note_own_names(request, procedure, "phases", (phase.key for phase in phases))
            if stored and source in stored.phase_sources and not request.replace:
                holding = joined(phase for phase in stored.phase_segments if phase.source == source)
                if phases in (holding, stored.phase_sources[source]):  # an export, as it was
                    request.update.settle(video)
                    continue
                if source == MODEL:
                    refuse_overwriting(request, f"{stored.id}'s phases from the source {source}")
            replace_phases(request, video, source, phases)


def _with_ends(said: list[tuple[Segment, IntervalRow]], stored: Video | None) -> list[tuple[Segment, IntervalRow]]:
    """In a table of starts, each phase lasts until the next."""
    starts = sorted({phase.start for phase, _ in said})
    following = dict(pairwise(starts))
    ended = []
    for phase, row in said:
        if phase.start == phase.end:
            if phase.key in END_WORDS:
                continue
            if phase.start in following:
                phase = phase._replace(end=following[phase.start])
            elif not any(other.key == phase.key and [other.start] == starts[-2:-1] for other, _ in said):
                phase = phase._replace(end=last_phase_end(", ".join(row.place), phase.key, phase.start, stored))
        if phase.start < phase.end:
            ended.append((phase, row))
    return ended


def _in_turn(said: list[tuple[Segment, IntervalRow]], fps: float | None) -> list[Segment]:
    said = sorted(said, key=lambda pair: pair[0].start)
    latest, latest_row = said[0]
    for phase, row in said[1:]:
        if phase.key != latest.key and phase.start < latest.end - TOUCHING:
            where = f"line {latest_row.line}" + f" of {latest_row.where}" * (latest_row.where != row.where)
            raise InputError(
                f"{row.where}, line {row.line}: {phase.key} starts at {format_time(phase.start)}, before {latest.key} "
                f"({where}) ends at {format_time(latest.end)}. A source has one phase at a time. If these are two "
                "people's labels, tell them apart in a source column."
            )
        if phase.end > latest.end:
            latest, latest_row = phase, row
    phases = merged(phase for phase, _ in said)
    # People give a phase's last frame as its end, as often as the next one's first.
    frame = 1 / fps + TOUCHING if fps else 0
    closed = [a._replace(end=b.start) if b.start - a.end <= frame else a for a, b in pairwise(phases)]
    return joined([*closed, phases[-1]])
