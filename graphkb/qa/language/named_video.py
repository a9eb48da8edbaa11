"""The video that a question names."""

import re

from graphkb.errors import InputError
from graphkb.records import LONGEST_ID, video_key
from graphkb.store.snapshot import Snapshot

_MENTION = re.compile(
    r"(?:\b(in|of|for|from|during|on|to) +(?:the +)?|(?<![^\s(\[]))"
    r"(?:(video|vid|case|operation) +#?)?([^\s,;?!()\[\]]+)",
    re.IGNORECASE,
)
_ENDING = re.compile(r"(['\N{RIGHT SINGLE QUOTATION MARK}]s)?[.:]*$")


def take_video(snapshot: Snapshot, question: str) -> tuple[str, str | None]:
    """Lift "VID12" or "of case 7" out of a question."""
    found = [(match, name) for match in _MENTION.finditer(question) if (name := _video_in(snapshot, *match.groups()))]
    if len({video_key(name) for _, name in found}) > 1:
        raise InputError("A question can name only one video. Ask about each, or about the whole cohort.")
    for match, _ in reversed(found):
        question = f"{question[: match.start()]} {question[match.end() :]}"
    return question, found[0][1] if found else None


def _video_in(snapshot: Snapshot, preposition: str | None, noun: str | None, typed: str) -> str | None:
    """A stored video's id, or a word that is plainly meant as one."""
    word = _ENDING.sub("", typed)
    if not (0 < len(word) <= LONGEST_ID - len("vid") and word.isprintable()):
        return None
    has_digit, has_letter = re.search(r"\d", word), re.search(r"[^\W\d]", word)
    is_amount = re.fullmatch(r"[\d.:]+[a-z]*", word)  # such as 60s
    if noun and (preposition or word.isdecimal()):
        candidates = [word, f"vid{word}"]
    else:
        candidates = [word] if has_digit and has_letter and (preposition or not is_amount) else []
    if video := next(filter(None, map(snapshot.find_video, candidates)), None):
        return video.id
    return word if (noun and preposition and has_digit) or re.fullmatch(r"vid(eo)?\d+", word, re.IGNORECASE) else None
