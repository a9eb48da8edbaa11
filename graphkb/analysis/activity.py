"""Something that takes time in an operation: an object being in view, or an action."""

from dataclasses import dataclass, field

from graphkb.errors import InputError
from graphkb.names import check_known
from graphkb.procedures import Procedure, default_procedure
from graphkb.procedures.procedure import Part
from graphkb.records import Need, Run
from graphkb.store.catalogue import Catalogue

_WHAT = {"objects": "instrument or anatomy", "verbs": "verb", "phases": "phase"}


@dataclass(frozen=True)
class Activity:
    """A subject alone means its presence. A part that is left out matches anything, and any may name a group."""

    subject: str | None = None
    verbs: tuple[str, ...] = ()
    target: str | None = None
    acting: bool = False  # any action, when there is no verb or target to say so
    vocabulary: Procedure = field(default_factory=default_procedure, compare=False, repr=False)

    def __post_init__(self) -> None:
        if isinstance(self.verbs, str):
            object.__setattr__(self, "verbs", (self.verbs,))

    def checked(self, catalogue: Catalogue, vocabulary: Procedure | None = None) -> "Activity":
        """With our names for a user's spellings. An unknown name is an error, never an empty result."""
        vocabulary = vocabulary or catalogue.vocabulary
        verbs = tuple(verb for name in self.verbs for verb in _members(vocabulary, "verbs", name))
        subject, target = (name and _known(vocabulary, "objects", name, True) for name in (self.subject, self.target))
        checked = Activity(subject or None, verbs, target or None, self.acting, vocabulary)
        if self.is_action and set(checked._named(subject)) & vocabulary.anatomy.keys():
            raise InputError(f"Only instruments act, so {subject} can be a target but not an action's subject.")
        return checked

    @property
    def is_action(self) -> bool:
        return self.acting or bool(self.verbs or self.target)

    @property
    def need(self) -> Need:
        names = self._named(self.subject)
        if self.is_action:
            return Need.of("actions", names=names)
        return Need.of(names=names) if names else Need.of("instruments")

    def keys(self, run: Run) -> list[str]:
        """The keys of the run's events that count."""
        subjects, targets = self._named(self.subject), self._named(self.target)
        if not self.is_action:
            return list(subjects) or run.instruments
        parts = (key.split(",") for key in run.event_keys if "," in key)
        return [
            f"{subject},{verb},{target}"
            for subject, verb, target in parts
            if (not subjects or subject in subjects) and (not targets or target in targets)
            if not self.verbs or verb in self.verbs
        ]

    def _named(self, name: str | None) -> tuple[str, ...]:
        return self.vocabulary.members(name) if name else ()

    def __str__(self) -> str:
        if not self.is_action:
            return f"{self.subject or 'any instrument'} in view"
        verbs = " or ".join(self.vocabulary.verb_form(verb, "ing") for verb in self.verbs)
        subject = self.subject or (None if verbs else "any instrument")
        of = "of" if verbs and self.target and not subject else None
        return " ".join(filter(None, [subject, verbs or ("acting on" if self.target else "acting"), of, self.target]))


def check_score(min_score: float) -> None:
    if not 0 <= min_score <= 1:
        raise InputError(f"The minimum score must be between 0 and 1, not {min_score:g}.")


def known_object(catalogue: Catalogue, name: str | None) -> str | None:
    return _known(catalogue.vocabulary, "objects", name) if name else None


def known_verb(catalogue: Catalogue, name: str | None) -> str | None:
    return _known(catalogue.vocabulary, "verbs", name) if name else None


def known_phase(catalogue: Catalogue, name: str) -> str:
    return _known(catalogue.vocabulary, "phases", name)


def known_phases(catalogue: Catalogue, name: str) -> tuple[str, ...]:
    """A phase, or those of a group."""
    return _members(catalogue.vocabulary, "phases", name)


def _members(vocabulary: Procedure, part: Part, text: str) -> tuple[str, ...]:
    name = _known(vocabulary, part, text, True)
    return (name,) if name in getattr(vocabulary, part) else vocabulary.members(name)


def _known(vocabulary: Procedure, part: Part, text: str, or_group: bool = False) -> str:
    name, terms = vocabulary.meaning(part, text), getattr(vocabulary, part)
    if or_group and name not in terms:
        group = vocabulary.groups.get(vocabulary.meaning("groups", text))
        if group and group.members[0] in terms:
            return group.name
    return check_known(name, terms, _WHAT[part])
