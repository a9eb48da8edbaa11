"""A relation method is a context, a head and debiasing, written as parts joined by plus signs."""

import re
from dataclasses import dataclass

from graphkb.errors import InputError
from graphkb.names import check_known

CONTEXTS = ("pairwise", "transformer", "bgnn")
TRAINED_PARTS = ("branched", "no-transfer", "no-bias", "bilevel")
EFFECTS = ("tde", "soft-tde", "nie", "te")
FREQUENCY = "frequency"  # the baseline
DEFAULT = "bgnn+bilevel"
# What `--method all` trains. Each is also scored with both forms of TDE.
COMPARED = (
    "pairwise",
    "pairwise+bilevel",
    "pairwise+branched+no-transfer",
    "pairwise+branched",
    "pairwise+branched+bilevel",
    "transformer",
    "transformer+bilevel",
    "bgnn",
    "bgnn+bilevel",
)


@dataclass(frozen=True)
class Method:
    context: str = "pairwise"
    parts: frozenset[str] = frozenset()
    effect: str | None = None  # applied at inference, so it needs no training of its own

    @classmethod
    def parse(cls, text: str) -> "Method":
        known = [*CONTEXTS, "flat", *TRAINED_PARTS, *EFFECTS]
        words = {check_known(word, known, "relation method") for word in re.findall(r"[\w-]+", text.lower())}
        for choices in (CONTEXTS, EFFECTS, ("flat", "branched")):
            if len(words.intersection(choices)) > 1:
                raise InputError(f"A relation method takes only one of {', '.join(choices)}.")
        if "no-transfer" in words and "branched" not in words:
            raise InputError("no-transfer applies only to the branched head.")
        context = next((word for word in CONTEXTS if word in words), "pairwise")
        return cls(context, frozenset(words.intersection(TRAINED_PARTS)), next(iter(words & {*EFFECTS}), None))

    @property
    def trained(self) -> "Method":
        return Method(self.context, self.parts)

    def __str__(self) -> str:
        return "+".join([self.context, *(part for part in (*TRAINED_PARTS, *EFFECTS) if part in self)])

    def __contains__(self, part: object) -> bool:
        return part in self.parts or part == self.effect


def methods_named(names: list[str]) -> list[Method]:
    everything = [f"{name}{effect}" for name in COMPARED for effect in ("", "+soft-tde", "+tde")]
    return list(dict.fromkeys(Method.parse(n) for name in names for n in (everything if name == "all" else [name])))
