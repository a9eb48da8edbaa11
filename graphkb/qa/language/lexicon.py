"""Text to tokens. Questions and templates' wordings both pass through here, so their spelling never matters.

A token is a plain word, or a letter and a value: I instrument, A anatomy, V verb, P phase, C colour,
L location, K kind, R placing, N number, T time, and S for a phrase that only says which scope is meant.
"""

import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

from graphkb import vocabulary
from graphkb.scene import LOCATIONS
from graphkb.times import parse_time

_IGNORED = frozenset("a an the is are was were be been do does did that this both please currently me".split())
_NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
_SAME = {
    "what": "which, whats",
    "how many": "what number of",
    "color": "colour, colors, colours",
    "type": "kind",
    "not": "isnt, arent, wasnt",
    "visible": "present, in view, seen, on screen, shown, detected, in sight",
    "appear": "appears, appeared, show up, shows up, come into view, enter",
    "use": "used, uses, using, in use",
    "act": "acts, acting, acted, operating, operate, operates, working, work, works",
    "touch": "touches, touching, touched",
    "happen": "happens, happened, happening, occur, occurs, occurred",
    "start": "starts, started, begin, begins, began",
    "take": "takes, took, spend, spent, spends",
    "last": "lasts, lasted",
    "go": "goes, went, placed, put, applied",
    "have": "has, had",
    "case": "cases, video, videos, operation, operations, procedure, procedures, surgery, surgeries",
    "patient": "patients",
    "frame": "scene, image, picture",
    "phase": "phases",
    "action": "actions",
    "episode": "episodes",
    "triplet": "triplets",
    "change": "changes, exchange, exchanges, swaps, switches",
    "label": "labels, annotations",
    "surgeon": "surgeons",
    "percent": "percentage, per cent",
    "share": "fraction, proportion",
    "second": "s, sec, secs, seconds",
    "minute": "min, mins, minutes",
    "vs": "versus, v",
    "fewer": "less",
    "closest": "nearest",
    "mean": "average",
    "K:instrument": "instrument, instruments, tool, tools",
    "K:anatomy": "anatomy, anatomys, anatomies, anatomical structure, anatomical structures, structure, "
    "structures, organ, organs",
    "K:thing": "thing, things, object, objects",
    "V:hold": "hold, holds, holding, held",
    "R:left_of": "left of, to left of, on left of, on left side of",
    "R:right_of": "right of, to right of, on right of, on right side of",
    "R:above": "above",
    "R:below": "below, under, beneath",
    "R:within": "within, inside",
    "R:containing": "containing, contain, contains",
    "R:horizontal": "horizontal, horizontal to, level with, side by side with",
    "R:horizontal_from": "horizontal from",
    "L:center": "centre, middle",
    "S:frame": "in frame, in scene, in image, in picture, of frame, of image, here, now, right now",
    "S:operation": "in video, in operation, in case, during operation, in procedure, in surgery, ever",
    "S:cohort": "across cases, across all cases, across cohort, in cohort, over all cases",
}
_PIECES = re.compile(r"\d+(?::\d+){1,2}(?:\.\d+)?|\d+(?:\.\d+)?|[^\W\d_]+|%|\{\w+\}")


def words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"'s\b", "", text.replace("n't", " not"))
    return ["percent" if word == "%" else word for word in _PIECES.findall(text) if word not in _IGNORED]


class Lexicon:
    def __init__(self, instruments: Iterable[str], anatomy: Iterable[str], verbs: Iterable[str]) -> None:
        """The arguments are names beyond the default vocabulary."""
        groups: tuple[tuple[str, dict[str, dict]], ...] = (
            ("I", {name: {} for name in instruments} | vocabulary.INSTRUMENTS),
            ("A", {name: {} for name in anatomy} | vocabulary.ANATOMY),
            ("V", {name: _verb_forms(name) for name in verbs} | vocabulary.VERBS),
            ("P", vocabulary.PHASES),
        )
        self.names: dict[str, str] = {}  # each spelling of the vocabulary, with its name
        phrases = {name: f"C:{name}" for name in vocabulary.COLOURS.values()}
        phrases |= {name: f"L:{name}" for name in LOCATIONS}
        phrases |= {word: f"N:{value}" for value, word in enumerate(_NUMBERS)}
        phrases |= {phrase: token for token, listed in _SAME.items() for phrase in listed.split(", ")}
        for letter, entries in groups:
            for name, entry in entries.items():
                for spelling in vocabulary.spellings(name, entry):
                    self.names[spelling] = name
                    phrases[spelling] = f"{letter}:{name}"
                if letter == "P":
                    phrases[name.replace("_", "")] = f"P:{name}"
        self._phrases = {tuple(words(phrase)): token.split() for phrase, token in phrases.items()}
        self._longest: dict[str, int] = {}
        for phrase in filter(None, self._phrases):
            self._longest[phrase[0]] = max(len(phrase), self._longest.get(phrase[0], 0))

    def tokens(self, text: str) -> list[str]:
        pieces, tokens, position = words(text), [], 0
        while position < len(pieces):
            word = pieces[position]
            for length in range(self._longest.get(word, 0), 0, -1):
                if found := self._phrases.get(tuple(pieces[position : position + length])):
                    break
            else:
                length = 1
                found = [word if not word[0].isdigit() else f"T:{parse_time(word)}" if ":" in word else f"N:{word}"]
            tokens += found
            position += length
        return tokens


@lru_cache(8)
def lexicon_with(
    instruments: frozenset[str] = frozenset(),
    anatomy: frozenset[str] = frozenset(),
    verbs: frozenset[str] = frozenset(),
) -> Lexicon:
    return Lexicon(instruments, anatomy, verbs)


def verb_form(verb: str, form: str) -> str:
    """form is "ing" or "ed"."""
    if verb == "hold":
        return "holding" if form == "ing" else "held"
    return (vocabulary.VERBS.get(verb) or _verb_forms(verb))[form]


def _verb_forms(verb: str) -> dict[str, str]:
    return {form: verb.removesuffix("e") + form for form in ("ing", "ed")}
