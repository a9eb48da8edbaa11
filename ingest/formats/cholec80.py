"""Cholec80 phase files: a 25 fps frame number and a phase's name or id, for every frame or every second."""

import re
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from graphkb import intervals, vocabulary
from graphkb.ingest.formats.reading import Request, located, numbered_rows
from graphkb.intervals import Interval
from graphkb.records import Phase

PHASES = list(vocabulary.PHASES)
_RATE = 25.0


def import_phases(request: Request) -> None:
    files = request.files([".txt", ".csv", ".tsv"], "phase_annotations")
    stems = (re.sub(r"[-_]phases?$", "", path.stem, flags=re.IGNORECASE) for path in files)
    ids = request.ids(re.sub(r"^video(?=\d+$)", "VID", stem, flags=re.IGNORECASE) for stem in stems)
    for path, video in zip(files, ids, strict=True):
        request.update.set_phases(video, "cholec80", read_phases(path, request.fps or _RATE))


def read_phases(path: Path, rate: float = _RATE) -> list[Phase]:
    rows = []
    for place, frame, cells in numbered_rows(path, lambda cells: _phase(cells) is not None):
        with located(path, place):
            if (name := _phase(cells)) is None:
                raise ValueError(f"'{' '.join(cells)[:60]}' is not a phase. Use 0 to 6, or {', '.join(PHASES)}")
        rows.append((frame, name))
    # A row stands for the smallest step between rows. A longer step is time with no label.
    step = min((after - before for (before, _), (after, _) in pairwise(rows)), default=1)
    return merge_phases((name, frame / rate, (frame + step) / rate) for frame, name in rows)


def merge_phases(pieces: Iterable[tuple[str, float, float]]) -> list[Phase]:
    times: dict[str, list[Interval]] = {}
    for name, start, end in pieces:
        times.setdefault(name, []).append((round(start, 6), round(end, 6)))
    phases = [Phase(name, *span) for name, spans in times.items() for span in intervals.union(spans)]
    return sorted(phases, key=lambda phase: phase.start)


def _phase(cells: list[str]) -> str | None:
    text = " ".join(cells)
    if re.fullmatch(r"[0-6](\.0*)?", text):
        return PHASES[int(text[0])]
    name = vocabulary.phase_name(text)
    return name if name in PHASES else None
