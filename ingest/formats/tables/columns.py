"""One type for a spreadsheet column, however its cells were typed: yes or no, numbers, dates or text."""

import logging
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from datetime import date, datetime, timedelta
from typing import Any

from dateutil import parser

from graphkb.errors import InputError
from graphkb.records import MetadataValue

log = logging.getLogger(__name__)
MISSING = {"na", "n/a", "n.a.", "#n/a", "nan", "null", "-", "--", "\N{EN DASH}", "\N{EM DASH}", "?"}
UNCALCULATED = "#UNCALCULATED"  # stands for a formula with no saved value
MISSING |= {UNCALCULATED.lower(), "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
BOOLEANS = {"yes": True, "y": True, "true": True, "no": False, "n": False, "false": False}
_DATE = re.compile(
    r"(\d{1,4}([-/.])\d{1,2}\2\d{1,4}|\d{1,2}(st|nd|rd|th)?[ -][a-z]{3,9}[ ,-]+\d{2,4}|[a-z]{3,9}\.? \d{1,2},? \d{4})"
    r"([ t]\d{1,2}:\d\d(:\d\d(\.\d+)?)?( ?[ap]m|z)?)?",
    re.IGNORECASE,
)
Cells = dict[int, Any]  # by line number


def typed_column(where: str, field: str, filled: list[tuple[int, Any]]) -> dict[int, MetadataValue]:
    """Each line's value. Missing ones are left out, and an ambiguous spelling is an error."""
    cells = {line: " ".join(cell.split()) if isinstance(cell, str) else cell for line, cell in filled}
    cells = {line: cell for line, cell in cells.items() if str(cell).lower() not in MISSING}
    if "date" in field.split("_"):
        cells = {line: _from_serial(cell) for line, cell in cells.items()}
    if all(str(cell).lower() in BOOLEANS for cell in cells.values()):
        return {line: BOOLEANS[str(cell).lower()] for line, cell in cells.items()}
    ways: list[tuple[list[Callable[[Any], MetadataValue]], str]] = [
        ([lambda cell: _number(cell, ".", ","), lambda cell: _number(cell, ",", ".")], "without thousands separators"),
        ([lambda cell: _date(cell, True), lambda cell: _date(cell, False)], "as YYYY-MM-DD"),
    ]
    for readers, advice in ways:
        readings = [reading for read in readers if (reading := _read_all(cells, read)) is not None]
        # A lone point is a decimal point to everyone who does not also write decimal commas.
        if advice.startswith("without") and not any("," in str(cell) for cell in cells.values()):
            readings = readings[:1]
        if readings:
            for line, value in readings[0].items():
                if value != readings[-1][line]:
                    raise InputError(
                        f"{where}, line {line}: {field} '{cells[line]}' could be {value} or {readings[-1][line]}. "
                        f"Write the column {advice}."
                    )
            return readings[0]
    words = [line for line, cell in cells.items() if _read_all({line: cell}, ways[0][0][0]) is None]
    if 0 < len(words) < len(cells) / 2:
        log.warning(
            "%s, line %d: '%s' is not a number, so all of %s is kept as text.", where, words[0], cells[words[0]], field
        )
    # Resident and resident are one group, under their commonest spelling.
    spellings = {text.casefold(): text for text, _ in reversed(Counter(map(str, cells.values())).most_common())}
    return {line: spellings[str(cell).casefold()] for line, cell in cells.items()}


def _from_serial(cell: Any) -> Any:
    """A date that lost its format in a spreadsheet is a count of days."""
    is_serial = re.fullmatch(r"[1-6]\d{4}", str(cell))
    return (date(1899, 12, 30) + timedelta(int(cell))).isoformat() if is_serial else cell


def _read_all(cells: Cells, read: Callable[[Any], MetadataValue]) -> dict[int, MetadataValue] | None:
    try:
        return {line: read(cell) for line, cell in cells.items()}
    except (ValueError, OverflowError):
        return None


def _number(cell: Any, point: str, group: str) -> int | float:
    if isinstance(cell, str):
        text = unicodedata.normalize("NFKC", cell).replace("\N{MINUS SIGN}", "-")
        # A leading zero or a very long run of digits marks a code, not a quantity.
        whole = rf"(0|[1-9]\d{{0,14}}|[1-9]\d{{0,2}}([{group} ']\d{{3}}){{1,4}})"
        if not re.fullmatch(rf"[-+]?({whole}([{point}]\d*)?|[{point}]\d+)([eE][-+]\d\d?)?", text):
            raise ValueError(text)
        cell = re.sub(rf"[{group} ']", "", text).replace(point, ".")
    value = float(cell)
    return int(value) if value.is_integer() and abs(value) < 2**53 else value


def _date(cell: Any, day_first: bool) -> str:
    if not _DATE.fullmatch(text := str(cell)):
        raise ValueError(text)
    year_first = bool(re.match(r"\d{4}", text))
    moment: datetime = parser.parse(text, dayfirst=day_first and not year_first, ignoretz=True)
    # dateutil swaps day and month when the order asked for cannot be right. Here that rules the order out.
    if (first := re.match(r"(\d\d?)[-/.]\d", text)) and int(first[1]) != (moment.day if day_first else moment.month):
        raise ValueError(text)
    if moment.date() > date.today() and str(moment.year) not in text:  # its year has two digits
        moment = moment.replace(year=moment.year - 100)
    return moment.isoformat().removesuffix("T00:00:00")
