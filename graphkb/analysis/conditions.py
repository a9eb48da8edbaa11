"""Tests of case metadata. What a user types is read as the field's own type, and never guessed at."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from dateutil import parser

from graphkb.errors import InputError
from graphkb.names import check_known, snake_case
from graphkb.records import MetadataValue
from graphkb.store.catalogue import Catalogue

_YES_OR_NO = {"yes": True, "y": True, "true": True, "1": True, "no": False, "n": False, "false": False, "0": False}
_STORED_DATE = re.compile(r"\d{4}-\d\d-\d\d(T[\d:.]+)?")
_UNLIKE_DAYS = (datetime(2000, 1, 1), datetime(2004, 3, 3))  # a part that was not typed shows as a difference


@dataclass(frozen=True)
class Condition:
    """On one metadata field. equals is a value or a list of them. Text is compared in any letter case."""

    field: str
    equals: Any = None
    at_least: Any = None
    at_most: Any = None

    def test(self, catalogue: Catalogue) -> tuple[str, Callable[[MetadataValue], bool]]:
        """The field's stored name, and whether a value of it passes."""
        name = known_field(catalogue, self.field)
        readers = {_reader_for(video.metadata[name]) for video in catalogue.videos if name in video.metadata}
        read = readers.pop() if len(readers) == 1 else _text
        if read is _text and (self.at_least, self.at_most) != (None, None):
            raise InputError(f"{name} holds text, which has no order. Test which values it equals.")

        def typed(wanted: Any) -> Any:
            try:
                return read(wanted)
            except ValueError as error:
                raise InputError(f"Cannot compare {name} with '{str(wanted)[:40]}': {error}.") from error

        listed = self.equals if isinstance(self.equals, list | tuple | set) else [self.equals]
        choices = None if self.equals is None else [typed(choice) for choice in listed]
        low, high = (None if bound is None else typed(bound) for bound in (self.at_least, self.at_most))

        def passes(stored: MetadataValue) -> bool:
            value = _moment(datetime.fromisoformat(str(stored))) if read is _date else read(stored)
            return (
                (choices is None or any(value[: len(choice)] == choice for choice in choices))
                and (low is None or value[: len(low)] >= low)
                and (high is None or value[: len(high)] <= high)
            )

        return name, passes


def known_field(catalogue: Catalogue, name: str) -> str:
    name = snake_case(name)
    if name not in catalogue.metadata_fields:
        name = name.removeprefix("meta_")
    return check_known(name, catalogue.metadata_fields, "metadata field")


def _reader_for(stored: MetadataValue) -> Callable[[Any], tuple]:
    """Readers give tuples, compared as far as the typed one goes, so that a day includes all of its times."""
    if isinstance(stored, str):
        return _date if _STORED_DATE.fullmatch(stored) else _text
    return _yes_or_no if isinstance(stored, bool) else _number


def _text(value: Any) -> tuple[str]:
    if isinstance(value, bool):
        return ("yes" if value else "no",)
    return (str(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).casefold().split()),)


def _yes_or_no(value: Any) -> tuple[bool]:
    (text,) = _text(value)
    if text not in _YES_OR_NO:
        raise ValueError("the field holds yes or no")
    return (_YES_OR_NO[text],)


def _number(value: Any) -> tuple[float]:
    text = str(value).strip().replace("\N{MINUS SIGN}", "-")
    if re.fullmatch(r"[-+]?[1-9]\d{0,2},\d{3}", text):
        raise ValueError(f"it could be {text.replace(',', '')} or {text.replace(',', '.')}. Write one of those")
    if not re.fullmatch(r"[-+]?(\d+([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?", text):
        raise ValueError("the field holds numbers. Write one such as 27.5, with no unit or thousands separator")
    return (float(text.replace(",", ".")),)


def _date(value: Any) -> tuple:
    text = str(value).strip()
    # Nobody writes year, day, month.
    orders = [{}] if re.match(r"\d{4}", text) else [{}, {"dayfirst": True}, {"yearfirst": True}]
    advice = "the field holds dates. Write a whole one, as YYYY-MM-DD"
    try:
        readings = [{parser.parse(text, default=day, ignoretz=True, **o) for day in _UNLIKE_DAYS} for o in orders]
    except (ValueError, OverflowError) as error:
        raise ValueError(advice) from error
    if len(readings[0]) > 1:
        raise ValueError(advice)
    first, *others = sorted(set().union(*readings))
    if others:
        raise ValueError(f"it could be {first.date()} or {others[-1].date()}. Write it as YYYY-MM-DD")
    return _moment(first)[: 2 if ":" in text else 1]


def _moment(moment: datetime) -> tuple:
    return moment.date(), moment.time()
