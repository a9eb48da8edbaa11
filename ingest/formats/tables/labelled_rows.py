"""What tables of phases and of events share: a source, a score, and ids that need not be stored yet."""

import re
from collections.abc import Iterable

from graphkb.errors import InputError, NotFoundError
from graphkb.ingest.formats.naming import source_name
from graphkb.ingest.formats.reading import Request, listed, located
from graphkb.ingest.formats.tables.interval_rows import Headings, IntervalRow, read_videos
from graphkb.names import squashed
from graphkb.timeline.segments import Segment, SegmentKind, in_order, joined

_HEADINGS = {"source": ["source"], "score": ["score", "confidence"]}


def read_labelled(request: Request, headings: Headings, needs_ends: bool = True) -> dict[str, list[IntervalRow]]:
    videos = read_videos(request, {**headings, **_HEADINGS}, needs_ends)
    new = [video for video, rows in videos.items() if not request.before.find_video(video) and _has_times(rows)]
    if not request.before_ingest:
        _check_new_ids(request, {video: videos[video][0] for video in new})
    found = {video: rows for video, rows in videos.items() if video in new or request.before.find_video(video)}
    if not any(map(_has_times, found.values())):
        raise InputError(f"{request.path} has no intervals.")
    return found


def source_of(request: Request, row: IntervalRow, default: str) -> str:
    with located(*row.place):
        return request.source or source_name(row.values.get("source") or default)


def segment_of(row: IntervalRow, kind: SegmentKind, key: str, source: str) -> Segment:
    assert row.time
    text = row.values.get("score") or "1"
    if not re.fullmatch(r"[\d.,]*\d(e-\d+)?", text, re.IGNORECASE) or not (score := float(text.replace(",", "."))) <= 1:
        raise ValueError(f"a score is a number from 0 to 1, not '{text[:40]}'")
    return Segment(kind, key, *row.time, score, source)


def merged(segments: Iterable[Segment]) -> list[Segment]:
    """No second counts twice: where rows of one key overlap, the earlier one's score holds."""
    pieces: list[Segment] = []
    reached: dict[str, float] = {}
    for segment in in_order(segments):
        if (start := max(segment.start, reached.get(segment.key, 0.0))) < segment.end:
            pieces.append(segment._replace(start=start))
            reached[segment.key] = segment.end
    return joined(pieces)


def _has_times(rows: list[IntervalRow]) -> bool:
    return any(row.time for row in rows)


def _check_new_ids(request: Request, new: dict[str, IntervalRow]) -> None:
    known: dict[tuple[int, ...], list[str]] = {}
    for stored in request.before.videos:
        known.setdefault(_spelling(stored.id)[0], []).append(stored.id)
    for video, row in new.items():
        numbers, letters = _spelling(video)
        if near := [other for other in known.get(numbers, []) if _is_slip(letters, _spelling(other)[1])]:
            raise NotFoundError(
                f"{row.where}, line {row.line}: there is no video '{video}'. Did you mean {near[0]}? Nothing was "
                "imported. If it is another video, pass --before-ingest."
            )
        known.setdefault(numbers, []).append(video)
    if new and request.before.videos:
        request.notes.add(f"Not stored before, so added as new videos: {listed(list(new))}.")


def _spelling(video: str) -> tuple[tuple[int, ...], str]:
    """Its numbers and its letters. case02 is no slip for case01, but case_1 and csae01 are."""
    text = re.sub(r"(?<=\d)O|O(?=\d)" if not video.isupper() else r"(?<=\d)O", "0", video)
    return tuple(map(int, re.findall(r"\d+", text))), re.sub(r"\d", "", squashed(text))


def _is_slip(letters: str, others: str) -> bool:
    from rapidfuzz.distance import OSA

    is_series = letters[:-1] == others[:-1]  # caseA and caseB
    is_near = max(len(letters), len(others)) > 3 and OSA.distance(letters, others) == 1
    return letters == others or (is_near and not is_series)
