"""Times as people type and read them."""

import re

from graphkb.errors import InputError

TICK = 1e-6  # stored times are rounded to this
LATEST_TIME = 48 * 3600  # no video is longer, so a later time in a file is a mistake
LATEST_INDEX = 10**10  # unrelated stills are numbered in place of a time


def parse_time(value: str | float) -> float:
    """Seconds, from a number, `mm:ss` or `hh:mm:ss`."""
    if not isinstance(value, str):
        if 0 <= value <= LATEST_INDEX:
            return float(value)
    elif match := re.fullmatch(r"(\d{1,9}(?::[0-5]?\d){0,2})(\.\d*)?\s*s?", value.strip()):
        parts = reversed(match[1].split(":"))
        return sum(int(part) * 60**place for place, part in enumerate(parts)) + float(f"0{match[2] or ''}")
    raise InputError(f"'{value}' is not a time. Give seconds, mm:ss or hh:mm:ss.")


def format_time(seconds: float) -> str:
    minutes, rest = divmod(round(seconds, 2), 60)
    hours, minutes = divmod(int(minutes), 60)
    clock = f"{minutes:02d}:{rest:05.2f}".removesuffix(".00")
    return f"{hours}:{clock}" if hours else clock
