"""A free-form question as words, with its spelling mended and the vocabulary's names marked."""

import json
import re
import unicodedata
from collections.abc import Container, Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

from graphkb.procedures import Term
from graphkb.qa.language.lexicon import Lexicon
from graphkb.qa.language.terms import verbs_of
from graphkb.times import parse_time

# What a word does in a question. The model predicts these.
ROLES = (
    *("", "things", "anchor", "other_anchor", "subject", "target", "other_subject", "other_target", "excluded"),
    *("verb", "other_verb", "phase", "count", "seconds", "start", "end", "group", "field", "foreign"),
)
VERB_FORMS = ("base", "s", "ing", "ed", "noun")  # the order of each group of five in a verb's loose words
_NUMBERS = dict(enumerate("zero one two three four five six seven eight nine ten eleven twelve".split())) | {
    **{15: "fifteen", 20: "twenty", 30: "thirty", 40: "forty", 45: "forty five", 50: "fifty", 60: "sixty"},
    **{25: "twenty five", 90: "ninety", 100: "hundred"},
}
_WORD = re.compile(r"\d+(?::\d\d){1,2}(?:\.\d+)?|\d+(?:\.\d+)?|[^\W\d_]+|[%#]")
_SIGNS = {"%": "percent", "#": "number"}
_LONG_WORD = 8  # letters, from which two typing errors are forgiven


class Unit(NamedTuple):
    """A word, or the words of one name."""

    text: str
    kind: str = ""  # the lexicon's letter, for a name or a number
    value: str = ""
    typed: str = ""
    position: int = 0  # of its first word
    verbs: tuple[str, ...] = ()  # those that it stands for


@cache
def everyday() -> dict[str, dict[str, list[str]]]:
    """Loose words for colours, places and kinds. An answer says how they were read."""
    listed = json.loads(Path(__file__).with_name("everyday.json").read_bytes())
    return {kind: {value: text.split(", ") for value, text in names.items()} for kind, names in listed.items()}


def _loose_words(kind: str, term: Term) -> list[str]:
    listed = (
        phrase.split() if kind == "V" and len(phrase.split()) == len(VERB_FORMS) else [phrase]
        for phrase in term.loose_words
    )
    return [word for forms in listed for word in forms]


def split_words(text: str) -> list[str]:
    text = unicodedata.normalize("NFKC", text).casefold().replace("\N{RIGHT SINGLE QUOTATION MARK}", "'")
    text = re.sub(r"\b(what|where|there|that|who|how|when|it(?='))'?s\b", r"\1 is", text)
    text = re.sub(r"\b(is|are|was|were|do|does|did|has|have|could|should|would)n'?t\b", r"\1 not", text)
    text = re.sub(r"\bcan(?:'?t|not)\b", "can not", text).replace("&", " and ").replace(">", " more than ")
    return [
        _SIGNS.get(word, word)
        for word in _WORD.findall(re.sub(r"'(s|m|d|ve|ll|re)\b", "", text).replace("<", " less than "))
    ]


class UnitReader:
    def __init__(self, lexicon: Lexicon, known: Sequence[str], english: Container[str]) -> None:
        """known: the words that the model trained on; english: other words that are no typing errors."""
        names = {word: ("N", str(number)) for number, word in _NUMBERS.items()}
        for kind, entries in everyday().items():
            for value, phrases in entries.items():
                names |= dict.fromkeys(phrases, (kind, value))
        names |= {colour: ("C", colour) for colour in lexicon.vocabulary.colours.values()}
        loose = {word: (kind, term.name) for kind, _, term in lexicon.terms for word in _loose_words(kind, term)}
        names = loose | names | loose  # first in order, and last in writing
        for spelling, token in reversed(lexicon.spellings.items()):  # the likeliest is written last
            names.pop(spelling, None)
            names[spelling] = token[0], token[2:]
        self._names = {tuple(split_words(phrase)): name for phrase, name in names.items()}
        self._longest = max(map(len, self._names))
        # Names come first, so that they win a tie.
        self._words = dict.fromkeys([*(word for phrase in self._names for word in phrase), *known])
        self._english, self._lexicon = english, lexicon

    def read(self, typed: Sequence[str]) -> list[Unit]:
        words, units, first = [self._mended(word) for word in typed], [], 0
        while first < len(words):
            phrases = (tuple(words[first : first + size]) for size in range(self._longest, 0, -1))
            phrase = next((phrase for phrase in phrases if phrase in self._names), (words[first],))
            kind, value = self._names.get(phrase, ("", ""))
            joined = self._lexicon.joined(typed, first)
            if joined and joined[0] > len(phrase):
                phrase, kind, value = tuple(typed[first : first + joined[0]]), joined[1][0], joined[1][2:]
            if phrase[0][0].isdecimal() and not kind:
                kind, value = ("T", str(parse_time(phrase[0]))) if ":" in phrase[0] else ("N", phrase[0])
            verbs = verbs_of(self._lexicon.vocabulary, value) if kind == "V" else ()
            units.append(
                Unit(" ".join(phrase), kind, value, " ".join(typed[first : first + len(phrase)]), first, verbs)
            )
            first += len(phrase)
        return units

    def _mended(self, word: str) -> str:
        if word in self._words or len(word) < 3 or not word.isalpha():
            return word
        from rapidfuzz import process
        from rapidfuzz.distance import OSA

        if word in self._english:
            return word
        # The first letter is rarely the wrong one, and a number is never guessed.
        choices = [c for c in self._words if (c[0] == word[0] or c[:2] == word[1::-1]) and c not in _NUMBERS.values()]
        choices.sort(key=lambda choice: len(choice) != len(word) or set(choice) != set(word))  # swapped letters first
        near = process.extractOne(word, choices, scorer=OSA.distance, score_cutoff=1 + (len(word) >= _LONG_WORD))
        return near[0] if near else word
