"""Training wordings, drawn at random from the files in wordings/.

"== name" starts a route's lines, and "<name> = ..." adds to a phrase that lines may use; <name:other> is the same
phrase about a second activity. (a|b) is a choice, [a|b] may be left out, {slot:form} is a gap and {=x} a measure.
"""

import random
import re
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

from graphkb.qa.learned.engine import DECLINED
from graphkb.qa.learned.units import split_words

GAP = re.compile(r"\{(=?\w+)(?::(\w+))?\}")
_PHRASE = re.compile(r"<(\w+)(:other)?>")
_CHOICE = re.compile(r"\(([^()\[\]]*)\)|\[([^()\[\]]*)\]")


class Grammar:
    def __init__(self) -> None:
        self.routes: dict[str, list[str]] = defaultdict(list)
        self.phrases: dict[str, list[str]] = defaultdict(list)
        for path in sorted(Path(__file__).with_name("wordings").glob("*.txt")):
            route = ""
            for line in map(str.strip, path.read_text("utf-8").splitlines()):
                if line.startswith("== "):
                    route = line[3:]
                elif phrase := re.fullmatch(r"<(\w+)> = (.*)", line):
                    self.phrases[phrase[1]] += phrase[2].split(" / ")
                elif line and not line.startswith("# "):
                    self.routes[route].append(line)

    def words(self) -> list[str]:
        """Every word that a wording can hold, the commonest first."""
        lines = " ".join(line for lines in [*self.routes.values(), *self.phrases.values()] for line in lines)
        return [word for word, _ in Counter(split_words(_PHRASE.sub(" ", GAP.sub(" ", lines)))).most_common()]

    def foreign_words(self) -> set[str]:
        """Names outside the vocabulary that no answerable wording uses for anything else."""
        foreign = [line for name in ("foreign", "foreign_verb") for line in self.phrases[name]]
        routes = (lines for route, lines in self.routes.items() if route not in DECLINED)
        others = " ".join(line for lines in [*routes, *self.phrases.values()] for line in lines if line not in foreign)
        return set(split_words(" ".join(line for line in foreign if " " not in line))) - set(split_words(others))

    def weights(self, route: str) -> list[float]:
        """A line that stands for more sentences is drawn more often."""
        return [1 + min(line.count("|") / 2 + 2 * line.count("<"), 7) for line in self.routes[route]]

    def draw(self, text: str, chance: random.Random) -> str:
        """One sentence, with its gaps left."""

        def choose(match: re.Match[str]) -> str:
            return (
                "" if match[1] is None and chance.random() < 0.5 else chance.choice((match[1] or match[2]).split("|"))
            )

        def phrase(match: re.Match[str]) -> str:
            drawn = self.draw(chance.choice(self.phrases[match[1]]), chance)
            return re.sub(r"\{(subject|verb|target|object)\b", r"{other_\1", drawn) if match[2] else drawn

        while _CHOICE.search(text):
            text = _CHOICE.sub(choose, text)
        return _PHRASE.sub(phrase, text)


@cache
def grammar() -> Grammar:
    return Grammar()
