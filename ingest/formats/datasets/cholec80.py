"""Phase files, as Cholec80 and HeiChole have them: a frame number and a phase's name or id.

There is a row for every frame, for every so many frames, or for each change of phase.
"""

import logging
import re
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from graphkb import cholec, intervals, vocabulary
from graphkb.errors import InputError
from graphkb.ingest.formats.datasets import numbered_rows
from graphkb.ingest.formats.datasets.numbered_rows import PHASE_ENDING, Line, whole_number
from graphkb.ingest.formats.reading import Request, checked_time, located
from graphkb.ingest.formats.replacing import replace_phases
from graphkb.intervals import Interval
from graphkb.records import Phase, Video
from graphkb.times import format_time

log = logging.getLogger(__name__)
PHASES = list(vocabulary.PHASES)
_RATE = 25.0
_END = "end"  # in place of a phase, it ends the one before
_FRAME_HEADING = re.compile(r"frames?(_?(no|nr|num|number|id|idx|index))?(_\d+_?fps)?")
_PHASE_HEADING = re.compile(r"(\w+_)?phases?(_?(names?|labels?|id|gt|no|nr|number|\d))?|labels?")
_SECONDS = re.compile(r"((time|start|t)_(in_)?)?(s|secs?|seconds?)")
_OTHER_TIME = re.compile(r"(\w+_)?(time|timestamp|ms|milliseconds|min|minutes?)")


class _Row(NamedTuple):
    place: str
    frame: int
    phase: str


def import_phases(request: Request) -> None:
    files = request.files([".txt", ".csv", ".tsv"], "phase_annotations", _is_phase_file)
    stems = (PHASE_ENDING.sub("", path.stem) for path in files)
    ids = request.ids(re.sub(r"^video(?=\d+$)", "VID", stem, flags=re.IGNORECASE) for stem in stems)
    for path, video in zip(files, ids, strict=True):
        stored = request.before.find_video(video)
        rows, headings = _read_rows(path)
        rate = request.fps or _stated_rate(path, headings) or _rate(request, path, stored, rows[-1].frame)
        with located(path, rows[-1].place):
            checked_time(rows[-1].frame / rate)
        ends = _sample_ends(rows, rate) or [*(row.frame for row in rows[1:]), _last_end(path, rows, rate, stored)]
        pieces = ((row.phase, row.frame / rate, end / rate) for row, end in zip(rows, ends, strict=True))
        phases = merge_phases(piece for piece in pieces if piece[0] != _END and piece[1] < piece[2])
        replace_phases(request, video, "cholec80", phases)


def merge_phases(pieces: Iterable[tuple[str, float, float]]) -> list[Phase]:
    times: dict[str, list[Interval]] = {}
    for name, start, end in pieces:
        times.setdefault(name, []).append((round(start, 6), round(end, 6)))
    phases = [Phase(name, *span) for name, spans in times.items() for span in intervals.union(spans)]
    return sorted(phases, key=lambda phase: phase.start)


def _is_phase_file(path: Path) -> bool:
    if PHASE_ENDING.search(path.stem):
        return True
    if numbered_rows.is_other_file(path):
        return False
    return not any(len(cells) > len(cholec.TRIPLETS) for _, cells in numbered_rows.split_lines(path)[-1:])


def _read_rows(path: Path) -> tuple[list[_Row], list[str]]:
    """The rows, and the words above the column that numbers them: its heading and any unit."""
    lines = numbered_rows.split_lines(path)
    first = next((i for i, (_, cells) in enumerate(lines) if _is_row(cells)), 0)
    titles = [[vocabulary.snake_case(cell) for cell in cells] for _, cells in lines[:first] if any(cells[1:])]
    frame, phases = _columns(path, titles, lines[first:])
    picked = ((number, [_cell(cells, i) for i in (frame, *phases)]) for number, cells in lines)
    # A units row may start with a number, as "25 fps" does.
    body = (line for i, line in enumerate(picked) if (i >= first or "fps" not in line[1][1]) and any(line[1]))
    rows = []
    for place, number, cells in numbered_rows.by_frame(path, body, lambda cells: _phase(cells[-1]) in PHASES):
        with located(path, place):
            if len(names := set(map(_phase, cells))) > 1:
                raise ValueError(f"its columns give different phases: {', '.join(cells)[:80]}. Keep one column")
            if (name := names.pop()) is None:
                raise ValueError(f"'{cells[0][:60]}' is not a phase. Use 0 to 6, or {', '.join(PHASES)}")
        rows.append(_Row(place, number, name))
    return rows, [_cell(cells, frame) for cells in titles[-2:]]


def _is_row(cells: list[str]) -> bool:
    return any(_phase(cell) in PHASES for cell in cells) and any(whole_number(cell) is not None for cell in cells)


def _columns(path: Path, titles: list[list[str]], lines: list[Line]) -> tuple[int, list[int]]:
    """Where the frame numbers and the phases are: by their headings, or else by what the columns hold."""
    sample = [cells for _, cells in lines[:: 1 + len(lines) // 200]]

    def headed(pattern: re.Pattern[str]) -> list[int]:
        found = ([i for i, name in enumerate(cells) if pattern.fullmatch(name)] for cells in reversed(titles))
        return next(filter(None, found), [])

    def holding(test: Callable[[str], object]) -> list[int]:
        width = max(map(len, sample), default=0)
        return [i for i in range(width) if 2 * sum(bool(test(_cell(cells, i))) for cells in sample) > len(sample)]

    numbers, labels = holding(lambda cell: whole_number(cell) is not None), holding(_phase)
    frames = [i for i in headed(_FRAME_HEADING) or headed(_SECONDS) if i in numbers]
    phases = [i for i in headed(_PHASE_HEADING) if i not in frames]
    frames = frames or [i for i in numbers if i not in labels + phases] or [i for i in numbers if i not in phases][:1]
    if len(frames) > 1:
        raise InputError(f"{path} has several columns of numbers. Head one of them Frame, and the phases Phase.")
    frame = frames[0] if frames else int(phases == [0])
    phases = phases or [i for i in labels if i != frame] or [int(frame == 0)]
    return frame, [i for i in phases if i not in numbers] or phases  # ids may count from 1, but names are certain


def _cell(cells: list[str], position: int) -> str:
    return cells[position] if position < len(cells) else ""


@lru_cache(256)
def _phase(cell: str) -> str | None:
    if (number := whole_number(cell)) is not None:
        return PHASES[number] if number < len(PHASES) else None
    name = vocabulary.phase_name(cell)
    return name if name in (*PHASES, _END) else None


def _stated_rate(path: Path, headings: list[str]) -> float | None:
    if any(map(_FRAME_HEADING.fullmatch, headings)):
        return None
    if any(map(_SECONDS.fullmatch, headings)):
        return 1.0
    if any(map(_OTHER_TIME.fullmatch, headings)):
        raise InputError(f"{path} holds times, not frame numbers. Give --fps: 1 for seconds, 1000 for milliseconds.")
    return None


def _rate(request: Request, path: Path, stored: Video | None, last_frame: int) -> float:
    """Cholec80 counts at 25 frames/s, whatever became of its videos. Other files may count their video's frames."""
    is_heichole = path.stem.lower().endswith("annotation_phase")
    media = request.media.get(stored.parts[0].hash) if stored and stored.parts else None
    if not (stored and stored.media_duration and media and media.stretches):
        if is_heichole:
            raise InputError(
                f"{path} counts its video's frames, at an unknown rate. Add the video first, or give --fps."
            )
        return _RATE
    own, length = round(1 / media.stretches[0].step, 6), stored.media_duration
    if abs(own - _RATE) < 0.01 or re.fullmatch(r"video\d+-phase", path.stem):
        return _RATE
    slack = max(1.0, 0.02 * length)
    fitting = [rate for rate in (own, _RATE) if last_frame / rate <= length + slack]
    if is_heichole and own in fitting:
        return own
    ending_with_it = [rate for rate in fitting if last_frame / rate >= length - slack]
    if ending_with_it or len(fitting) == 1:
        return (ending_with_it or fitting)[0]
    with located(path):
        checked_time(last_frame / max(own, _RATE))
    raise InputError(
        f"{path} ends at {format_time(last_frame / _RATE)} at 25 frames/s, and at {format_time(last_frame / own)} at "
        f"its video's {own:g}, but {stored.id} ends at {format_time(length)}. Say which is meant with --fps."
    )


def _sample_ends(rows: list[_Row], rate: float) -> list[float] | None:
    """Where each row's time ends if the rows are samples, and None if they mark the changes of phase."""
    gaps = [after.frame - before.frame for before, after in pairwise(rows)]
    repeats = [after.frame - before.frame for before, after in pairwise(rows) if before.phase == after.phase]
    usual = median_low(gaps or [1])
    is_even = 2 * sum(abs(gap - usual) <= 1 for gap in gaps) > len(gaps)
    is_dense = median_low(repeats or [max(gaps, default=0)]) <= max(round(rate), 1)
    # A file of changes may name each phase twice, at its start and at its end.
    if not (is_dense or (is_even and len(repeats) > 1) or 2 * len(repeats) > len(gaps) + 1):
        return None
    # A row stands for one step. A longer gap is time with no label.
    step = usual if is_even else min(gaps, default=1)
    return [
        row.frame + (gap if gap <= step + (step > 1) else step) for row, gap in zip(rows, [*gaps, step], strict=True)
    ]


def _last_end(path: Path, rows: list[_Row], rate: float, stored: Video | None) -> float:
    """A file of changes may not say when its last phase ends. Then that is the video's end, if it is known."""
    last = rows[-1]
    if last.phase in (_END, rows[-2].phase):
        return last.frame
    known = [stored.media_duration or 0.0, *(run.spans[-1][1] for run in stored.runs)] if stored else []
    if (end := max(known, default=0.0) * rate) > last.frame:
        return end
    log.warning(
        "%s, %s: nothing says when %s ends, so it is left out. Add a last row with its end frame and the word End, "
        "or import this file again once the video is stored.",
        *(path, last.place, last.phase),
    )
    return last.frame
