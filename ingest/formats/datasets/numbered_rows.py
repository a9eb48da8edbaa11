"""Label files with a row for each frame, however they are separated."""

import csv
import re
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

from graphkb.errors import InputError
from graphkb.ingest.formats.reading import located, read_lines

Line = tuple[int, list[str]]  # its number and its cells
_NUMBER = re.compile(r"\d+(\.\d*|,00?)?|\d(?:[.,]\d+)?[eE][-+]?\d\d?")
_GROUPED = re.compile(r"[1-9]\d{0,2}([,\s']\d{3})+")
# What Cholec80 and HeiChole keep beside their labels.
_OTHER_FILES = re.compile(
    r".*[-_](tools?|timestamps?|annotation_(instrument|action|skill).*)|readme.*|licen[cs]e", re.IGNORECASE
)
PHASE_ENDING = re.compile(r"([-_]annotations?)?[-_]phases?$", re.IGNORECASE)


def is_other_file(path: Path) -> bool:
    return bool(_OTHER_FILES.fullmatch(path.stem))


def split_lines(path: Path) -> list[Line]:
    lines = list(read_lines(path))
    sample = [line for _, line in lines[-200:]]
    separator = max("\t;|,", key=lambda mark: sum(mark in line for line in sample))

    def split(number: int, line: str) -> list[str]:
        if separator not in line:  # spaces separate cells, but also the words of a name
            return re.split(r"(?<=\d)[\s,;|]+|[\s,;|]+(?=\d)" if re.search(r"\d", line) else r"\s+", line.strip())
        if '"' not in line:
            return line.split(separator)
        try:
            return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
        except csv.Error as error:
            raise InputError(f"{path}, line {number}: {error}.") from error

    rows = ((number, [text.strip().strip("\"'") for text in split(number, line)]) for number, line in lines)
    return [row for row in rows if any(row[1])]


def cell(cells: list[str], position: int) -> str:
    return cells[position] if position < len(cells) else ""


def whole_number(text: str) -> int | None:
    """Also as a spreadsheet or numpy writes it: 1250.0, 1,250 or 1.25E+03."""
    if _GROUPED.fullmatch(text):
        return int(re.sub(r"\D", "", text))
    if not _NUMBER.fullmatch(text):
        return None
    value = float(text.replace(",", "."))
    return int(value) if value.is_integer() else None


def by_frame(
    path: Path, lines: Iterable[Line], is_data: Callable[[list[str]], bool]
) -> Iterator[tuple[str, int, list[str]]]:
    """The place, frame number and other cells of each line that starts with a frame number, in frame order.

    Comments, and titles above the first row, are skipped, unless is_data says that one is a row with a bad number.
    """
    rows: dict[int, tuple[str, list[str]]] = {}
    for number, (first, *cells) in lines:
        frame, place = whole_number(first), f"line {number}"
        if frame is None and (not rows or first.startswith("#")) and not (is_data(cells) or is_data([first, *cells])):
            continue
        with located(path, place):
            if frame is None:
                raise ValueError(f"'{first[:40]}' is not a frame number")
            if frame in rows and "e" in first.lower():
                raise ValueError(f"{first} has lost digits, and repeats {rows[frame][0]}. Save whole frame numbers")
            if rows.setdefault(frame, (place, cells))[1] != cells:
                raise ValueError(f"frame {frame} has other labels on {rows[frame][0]}")
    if not rows:
        raise InputError(f"{path} has no rows of labels.")
    return ((place, frame, cells) for frame, (place, cells) in sorted(rows.items()))
