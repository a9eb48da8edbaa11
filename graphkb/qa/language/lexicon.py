"""Text to tokens. Questions and templates' wordings both pass through here, so their spelling never matters.

A token is a plain word, or a letter and a value: I instrument, A anatomy, V verb, P phase, C colour,
L location, K kind, R placing, N number, T time, and S for a phrase that only says which scope is meant.
"""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import islice, product

from graphkb.procedures import Procedure, Term
from graphkb.procedures.procedure import PARTS, Part
from graphkb.qa.language.terms import DEFAULT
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
    "clip": "clips, clippings",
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
_PIECES = re.compile(r"\d+(?::\d+){1,2}(?:\.\d+)?|\d+(?:\.\d+)?|[^\W\d_]+|\{\w+\}")
MOST_READINGS = 8
_MOST_JOINED = 6  # words in a name that labels wrote as one
Reading = tuple[str, ...]  # the tokens that some words may stand for


def words(text: str) -> list[str]:
    return [word for word in _pieces(text) if word not in _IGNORED]


def _pieces(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    if "'" in text:
        text = re.sub(r"'s\b", "", text.replace("n't", " not"))
    return _PIECES.findall(text.replace("%", " percent "))


class _Phrases:
    def __init__(self, table: dict[tuple[str, ...], Reading]) -> None:
        self._table, self.starts = table, dict[str, int]()  # each first word, with its longest phrase's length
        for phrase in filter(None, table):
            self.starts[phrase[0]] = max(len(phrase), self.starts.get(phrase[0], 0))

    def longest(self, pieces: Sequence[str], position: int) -> tuple[int, Reading]:
        for length in range(min(self.starts.get(pieces[position], 0), len(pieces) - position), 0, -1):
            if found := self._table.get(tuple(pieces[position : position + length])):
                return length, found
        return 0, ()


@cache
def _english() -> _Phrases:
    phrases = {name: f"L:{name}" for name in LOCATIONS}
    phrases |= {word: f"N:{value}" for value, word in enumerate(_NUMBERS)}
    phrases |= {phrase: token for token, listed in _SAME.items() for phrase in listed.split(", ")}
    return _Phrases({tuple(words(phrase)): tuple(token.split()) for phrase, token in phrases.items()})


def _plain_at(pieces: Sequence[str], position: int) -> tuple[int, Reading]:
    length, found = _english().longest(pieces, position)
    if length:
        return length, found
    word = pieces[position]
    return 1, (word if not word[0].isdigit() else f"T:{parse_time(word)}" if ":" in word else f"N:{word}",)


def plain_tokens(pieces: Sequence[str]) -> Reading:
    """With no procedure's names, as a template's fixed words are read."""
    tokens, position, starts, end = list[str](), 0, _english().starts, len(pieces)
    while position < end:
        word = pieces[position]
        length, found = _plain_at(pieces, position) if word in starts or word[0].isdigit() else (1, (word,))
        tokens += found
        position += length
    return tuple(tokens)


class Lexicon:
    def __init__(self, vocabulary: Procedure) -> None:
        self.vocabulary = vocabulary
        self.terms = list(_terms(vocabulary))
        self.spellings: dict[str, str] = {}  # each spelling of the vocabulary, with the token that it most likely is
        meanings: dict[tuple[str, ...], Reading] = {}
        for spelling, token in dict.fromkeys(self._ranked_spellings()):
            self.spellings.setdefault(spelling, token)
            known = meanings.get(phrase := tuple(words(spelling)), ())
            # A word may mean both a phase and a verb, but never two objects.
            if not known or not any(other[0] == token[0] or {other[0], token[0]} == {"I", "A"} for other in known):
                meanings[phrase] = (*known, token)
        colours = {tuple(words(name)): (f"C:{name}",) for name in vocabulary.colours.values()}
        self._names = _Phrases(colours | meanings)
        self._joined = {term.name: f"{letter}:{term.name}" for letter, _, term in reversed(self.terms)}

    def tokens(self, text: str) -> list[str]:
        """The likeliest reading."""
        return [token for typed, names in self.read(text) for token in names[:1] or typed]

    def read(self, text: str) -> list[tuple[Reading, Reading]]:
        """For each word or phrase: its plain tokens, and the names that it may be, the likeliest first."""
        raw = _pieces(text)
        places = [i for i, word in enumerate(raw) if word not in _IGNORED]
        pieces, found, position = [raw[i] for i in places], list[tuple[Reading, Reading]](), 0
        while position < len(pieces):
            length, names = self._names.longest(pieces, position)
            joined = self.joined(raw, first := places[position])
            if joined and (size := sum(first <= i < first + joined[0] for i in places)) > length:
                length, names = size, (joined[1],)
            plain_length, plain = _plain_at(pieces, position)
            if length < plain_length:
                length, names = plain_length, ()
            elif length > plain_length:
                plain = plain_tokens(pieces[position : position + length])
            found.append((plain, names))
            position += length
        return found

    def joined(self, pieces: Sequence[str], first: int) -> tuple[int, str] | None:
        """The length and token of words that labels wrote as one, such as `TrocarPlacement`."""
        text, found = pieces[first], None
        for length, word in enumerate(pieces[first + 1 : first + _MOST_JOINED], 2):
            text += word
            # A short last word, such as "per", may join up by chance.
            if (token := self._joined.get(text)) and (len(word) > 3 or token[0] == "P"):
                found = length, token
        return found

    def _ranked_spellings(self) -> Iterator[tuple[str, str]]:
        """A term's own name beats any inflection, which beats any other word for a term. Groups come last."""
        for are_groups in (False, True):
            terms = [entry for entry in self.terms if (entry[1] == "groups") == are_groups]
            for rank in range(3):
                for letter, part, term in terms:
                    if rank == 0:
                        spellings = [term.name, term.name.replace("_", "")]
                    else:
                        spellings = self.vocabulary.spellings(part, term.name) if rank == 2 else _forms(letter, term)
                    yield from ((spelling, f"{letter}:{term.name}") for spelling in spellings)


def meanings(read: Sequence[tuple[Reading, Reading]]) -> Iterator[Sequence[tuple[Reading, Reading]]]:
    """The ways to give each word at most one name, the likeliest first."""
    choices = ([(plain, names[i : i + 1]) for i in range(len(names) or 1)] for plain, names in read)
    return islice(product(*choices), MOST_READINGS)


def _terms(vocabulary: Procedure) -> Iterator[tuple[str, Part, Term]]:
    parts: tuple[tuple[str, Part, Mapping[str, Term]], ...] = (
        ("I", "objects", vocabulary.instruments),
        ("A", "objects", vocabulary.anatomy),
        ("P", "phases", vocabulary.phases),
        ("V", "verbs", vocabulary.verbs),
    )
    for letter, part, terms in parts:
        yield from ((letter, part, term) for term in terms.values())
    for group in vocabulary.groups.values():
        letter, terms = next(((k, terms) for k, _, terms in parts if set(group.members) <= terms.keys()), ("", {}))
        if letter and group.name not in terms:
            yield letter, "groups", group


def _forms(letter: str, term: Term) -> list[str]:
    name = term.name
    stem = name[:-1] + "ie" if re.search(r"[^aeiou]y$", name) else name + "e" * bool(re.search(r"(ss|x|[cs]h)$", name))
    forms = [f"{stem}s"]
    if letter == "V":
        forms += [term.form("ing"), term.form("ed"), *[f"{stem}d"] * stem.endswith("ie")]
        if not term.ing and re.search(r"[^aeiou][aeiou][bdglmnprt]$", name):
            forms += [f"{name}{name[-1]}ing", f"{name}{name[-1]}ed"]
    return forms


@lru_cache(1024)
def lexicon_with(vocabulary: Procedure = DEFAULT) -> Lexicon:
    """Most videos have the same names as others, and then share a lexicon."""
    return _shared(*(tuple(getattr(vocabulary, part).values()) for part in PARTS))


@lru_cache(256)
def _shared(*parts: tuple[Term, ...]) -> Lexicon:
    instruments, anatomy, verbs, phases, groups = ({term.name: term for term in part} for part in parts)
    return Lexicon(Procedure("", instruments, anatomy, verbs, phases, groups))
