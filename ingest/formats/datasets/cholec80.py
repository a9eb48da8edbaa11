"""Phase files, as Cholec80 and HeiChole have them: a frame number and a phase's name or id.

There is a row for every frame, for every so many frames, or for each change of phase.
"""

import logging
import re
from collections.abc import Callable, Iterable
from functools import cache, partial
from itertools import pairwise
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from graphkb import cholec, intervals
from graphkb.errors import InputError
from graphkb.ingest.formats.datasets import numbered_rows
from graphkb.ingest.formats.datasets.numbered_rows import PHASE_ENDING, Line, cell, whole_number
from graphkb.ingest.formats.naming import note_own_names, one_spelling, phase_name
from graphkb.ingest.formats.reading import Request, checked_time, listed, located
from graphkb.ingest.formats.replacing import replace_phases
from graphkb.intervals import Interval
from graphkb.names import snake_case
from graphkb.procedures import Procedure
from graphkb.records import Phase, Video
from graphkb.times import format_time

log = logging.getLogger(__name__)
SOURCE = "cholec80"
RATE = 25.0
END_WORDS = ("end", "ende")  # in place of a phase, one of these ends the one before
FRAME_HEADING = re.compile(r"frames?(_?(no|nr|num|number|id|idx|index))?(_\d+_?fps)?")
_PHASE_HEADING = re.compile(r"(\w+_)?phases?(_?(names?|labels?|id|gt|no|nr|number|\d))?|labels?")
_SECONDS = re.compile(r"(?!\w*(frames?|per|min|mm)_)(\w+_)?(s|secs?|seconde?s?|sek|sekunden?|segundos?|secondi)")
_FRAME_WORD = re.compile(r"(\w+_)?(frames?|fps|bild|image|img)(_?(no|nr|num|number|nummer|id|idx|index|start))?")
_VIDEO_HEADING = re.compile(r"(video|vid|case|fall|operation|recording)(_?(id|name|no|nr|number|file))?")
_BAD_NUMBER = re.compile(r"[-+]?\d[\d.,:]*|#\S+[!?]")


class _Row(NamedTuple):
    place: str
    frame: int
    phase: str


def import_phases(request: Request) -> None:
    files = request.files([".txt", ".csv", ".tsv"], "phase_annotations", _is_phase_file)
    ids = request.ids(video_id(PHASE_ENDING.sub("", path.stem)) for path in files)
    for path, video in zip(files, ids, strict=True):
        stored, procedure = request.before.find_video(video), request.update.procedure_of(video)
        rows, headings = _read_rows(request, path, procedure)
        rate = request.fps or _stated_rate(path, headings) or _rate(request, path, stored, rows[-1].frame)
        with located(path, rows[-1].place):
            checked_time(rows[-1].frame / rate)
        ends = _sample_ends(rows, rate) or [*(row.frame for row in rows[1:]), _last_end(path, rows, rate, stored)]
        pieces = ((row.phase, row.frame / rate, end / rate) for row, end in zip(rows, ends, strict=True))
        phases = merge_phases(piece for piece in pieces if piece[0] not in END_WORDS and piece[1] < piece[2])
        note_own_names(request, procedure, "phases", (phase.name for phase in phases))
        replace_phases(request, video, request.source or SOURCE, phases)


def video_id(stem: str) -> str:
    return re.sub(r"^video(?=\d+$)", "VID", stem, flags=re.IGNORECASE)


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


def _read_rows(request: Request, path: Path, procedure: Procedure) -> tuple[list[_Row], list[str]]:
    """The rows, and the words above the column that numbers them: its heading and any unit."""
    name_of = cache(partial(_phase, procedure))

    def is_known(text: str) -> bool:
        try:
            return name_of(text) in procedure.phases
        except ValueError:
            return False

    lines = numbered_rows.split_lines(path)
    first = _first_row(lines, is_known)
    titles = [list(map(snake_case, cells)) for _, cells in lines[:first] if any(cells[1:])]
    frame, phases = _columns(path, titles, lines[first:], is_known)
    _check_one_video(path, titles, lines[first:], frame)
    picked = [(number, [cell(cells, i) for i in (frame, *phases)]) for number, cells in lines]
    used = {cells[-1] for _, cells in picked[first:] if whole_number(cells[0]) is not None}

    def is_data(cells: list[str]) -> bool:
        is_numbered = len(cells) > len(phases) and bool(cells[-1] and _BAD_NUMBER.fullmatch(cells[0]))
        return is_known(cells[-1]) or (cells[-1] in used and bool(cells[-1])) or is_numbered

    # Above the first row, a number is a title's or a unit's, as in "25 fps".
    body = (line for i, line in enumerate(picked) if any(line[1]) and (i >= first or whole_number(line[1][0]) is None))
    stored_name = cache(lambda text: one_spelling(request, procedure, "phases", name_of(text)))
    rows = []
    for place, number, cells in numbered_rows.by_frame(path, body, is_data):
        with located(path, place):
            if len(names := set(map(stored_name, cells))) > 1:
                raise ValueError(f"its columns give different phases: {', '.join(cells)[:80]}. Keep one column")
        rows.append(_Row(place, number, names.pop()))
    return rows, [cell(cells, frame) for cells in titles[-2:]]


def _check_one_video(path: Path, titles: list[list[str]], lines: list[Line], frame: int) -> None:
    rows = [cells for _, cells in lines if whole_number(cell(cells, frame)) is not None]
    for headings in (cells for cells in titles if any(map(_PHASE_HEADING.fullmatch, cells))):
        for i in (i for i, name in enumerate(headings) if i != frame and _VIDEO_HEADING.fullmatch(name)):
            if len(videos := sorted({cell(cells, i) for cells in rows} - {""})) > 1:
                raise InputError(
                    f"{path} holds several videos: {listed(videos)}. Give each a file of its own, or head the frames "
                    "Start frame and use `import phases` with --fps."
                )


def _phase(procedure: Procedure, text: str) -> str:
    number = whole_number(text)
    return phase_name(procedure, text if number is None else str(number), in_data_set=True)


def _first_row(lines: list[Line], is_known: Callable[[str], bool]) -> int:
    """Below any header, the first line with a number, and a known phase or its numbers where the others have them."""

    def numbers(cells: list[str]) -> list[int]:
        return [i for i, text in enumerate(cells) if whole_number(text) is not None]

    def is_header(cells: list[str]) -> bool:
        names = list(map(snake_case, cells))
        return (
            not numbers(cells)
            and any(map(FRAME_HEADING.fullmatch, names))
            and any(map(_PHASE_HEADING.fullmatch, names))
        )

    usual = numbers(lines[len(lines) // 2][1]) if lines else []
    below = next((i + 1 for i, (_, cells) in enumerate(lines[:50]) if is_header(cells)), 0)
    for i, (_, cells) in enumerate(lines[below:], below):
        is_unit = any(re.match(r"(fps|frames?)\b", text, re.IGNORECASE) for text in cells)
        if (own := numbers(cells)) and not is_unit and (below or own == usual or any(map(is_known, cells))):
            return i
    return 0


def _columns(
    path: Path, titles: list[list[str]], lines: list[Line], is_known: Callable[[str], bool]
) -> tuple[int, list[int]]:
    """Where the frame numbers and the phases are: by their headings, or else by what the columns hold."""
    sample = [cells for _, cells in lines[:: 1 + len(lines) // 200]]

    def headed(pattern: re.Pattern[str]) -> list[int]:
        found = ([i for i, name in enumerate(cells) if pattern.fullmatch(name)] for cells in reversed(titles))
        return next(filter(None, found), [])

    def holding(test: Callable[[str], object]) -> list[int]:
        width = max(map(len, sample), default=0)
        return [i for i in range(width) if 2 * sum(bool(test(cell(cells, i))) for cells in sample) > len(sample)]

    def variety(position: int) -> int:
        return len({cell(cells, position) for cells in sample})

    numbers, labels = holding(lambda text: whole_number(text) is not None), holding(is_known)
    frames = [i for i in headed(FRAME_HEADING) or headed(_SECONDS) if i in numbers]
    phases = [i for i in headed(_PHASE_HEADING) if i not in frames]
    frames = frames or [i for i in numbers if i not in labels + phases] or [i for i in numbers if i not in phases][:1]
    if len(frames) > 1:
        raise InputError(f"{path} has several columns of numbers. Head one of them Frame, and the phases Phase.")
    frame = frames[0] if frames else int(phases == [0])
    labels = [i for i in labels if i != frame]
    words = [i for i in holding(lambda text: any(map(str.isalpha, text))) if i not in numbers]
    if set(labels) <= set(numbers):  # words that change as the ids do are the user's own names for them
        labels += [i for i in words if variety(i) > 1 and all(variety(i) == variety(other) for other in labels)]
    phases = phases or labels or words or [int(frame == 0)]
    return frame, [i for i in phases if i not in numbers] or phases  # ids may count from 1, but names are certain


def _stated_rate(path: Path, headings: list[str]) -> float | None:
    if any(map(FRAME_HEADING.fullmatch, headings)):
        return None
    if any(map(_SECONDS.fullmatch, headings)):
        return 1.0
    if any(headings) and not any(map(_FRAME_WORD.fullmatch, headings)):
        raise InputError(
            f"{path}: the heading '{next(filter(None, reversed(headings)))}' does not say what its numbers count. Head "
            "the column Frame or Seconds, or give --fps: the frames' rate, 1 for seconds, 1000 for milliseconds."
        )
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
        return RATE
    own, length = round(1 / media.stretches[0].step, 6), stored.media_duration
    if abs(own - RATE) < 0.01 or re.fullmatch(r"video\d+-phase", path.stem):
        return RATE
    slack = max(1.0, 0.02 * length)
    fitting = [rate for rate in (own, RATE) if last_frame / rate <= length + slack]
    if is_heichole and own in fitting:
        return own
    ending_with_it = [rate for rate in fitting if last_frame / rate >= length - slack]
    if ending_with_it or len(fitting) == 1:
        return (ending_with_it or fitting)[0]
    with located(path):
        checked_time(last_frame / max(own, RATE))
    raise InputError(
        f"{path} ends at {format_time(last_frame / RATE)} at 25 frames/s, and at {format_time(last_frame / own)} at "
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
    last = rows[-1]
    if last.phase in (*END_WORDS, rows[-2].phase):
        return last.frame
    end = last_phase_end(f"{path}, {last.place}", last.phase, last.frame / rate, stored)
    return end * rate if end > last.frame / rate else last.frame


def last_phase_end(where: str, phase: str, start: float, stored: Video | None) -> float:
    """A file of changes may not say when its last phase ends. Then that is the video's end, if it is known."""
    known = [stored.media_duration or 0.0, *(run.spans[-1][1] for run in stored.runs)] if stored else []
    if (end := max(known, default=0.0)) > start:
        return end
    log.warning(
        "%s: nothing says when %s ends, so it is left out. Add a last row with its end and the word End, or import "
        "this file again once the video is stored.",
        *(where, phase),
    )
    return start
