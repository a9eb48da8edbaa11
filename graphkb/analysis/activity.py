"""Something that takes time in an operation: an object being in view, or an action."""

from dataclasses import dataclass

from graphkb import vocabulary
from graphkb.errors import InputError
from graphkb.records import Need, Run
from graphkb.store.snapshot import Catalogue


@dataclass(frozen=True)
class Activity:
    """A subject alone means its presence. A part that is left out matches anything."""

    subject: str | None = None
    verbs: tuple[str, ...] = ()
    target: str | None = None
    acting: bool = False  # any action, when there is no verb or target to say so

    def __post_init__(self) -> None:
        if isinstance(self.verbs, str):
            object.__setattr__(self, "verbs", (self.verbs,))

    def checked(self, catalogue: Catalogue) -> "Activity":
        """With our names for a user's spellings. An unknown name is an error, never an empty result."""
        verbs = tuple(vocabulary.check_known(vocabulary.verb_name(v), catalogue.verbs, "verb") for v in self.verbs)
        subject, target = known_object(catalogue, self.subject), known_object(catalogue, self.target)
        if self.is_action and subject in vocabulary.ANATOMY:
            raise InputError(f"Only instruments act, so {subject} can be a target but not an action's subject.")
        return Activity(subject, verbs, target, self.acting)

    @property
    def is_action(self) -> bool:
        return self.acting or bool(self.verbs or self.target)

    @property
    def need(self) -> Need:
        names = [self.subject] if self.subject else []
        if self.is_action:
            return Need.of("actions", names=names)
        return Need.of(names=names) if names else Need.of("instruments")

    def keys(self, run: Run) -> list[str]:
        """The keys of the run's events that count."""
        if not self.is_action:
            return [self.subject] if self.subject else run.instruments
        parts = (key.split(",") for key in run.event_keys if "," in key)
        return [
            f"{subject},{verb},{target}"
            for subject, verb, target in parts
            if self.subject in (None, subject) and self.target in (None, target) and verb in (self.verbs or (verb,))
        ]

    def __str__(self) -> str:
        if not self.is_action:
            return f"{self.subject or 'any instrument'} in view"
        verbs = " or ".join(vocabulary.VERBS.get(verb, {}).get("ing", verb) for verb in self.verbs)
        subject = self.subject or (None if verbs else "any instrument")
        of = "of" if verbs and self.target and not subject else None
        return " ".join(filter(None, [subject, verbs or ("acting on" if self.target else "acting"), of, self.target]))


def check_score(min_score: float) -> None:
    if not 0 <= min_score <= 1:
        raise InputError(f"The minimum score must be between 0 and 1, not {min_score:g}.")


def known_object(catalogue: Catalogue, name: str | None) -> str | None:
    if not name:
        return None
    return vocabulary.check_known(vocabulary.object_name(name), catalogue.object_names, "instrument or anatomy")


def known_phase(catalogue: Catalogue, name: str) -> str:
    return vocabulary.check_known(vocabulary.phase_name(name), catalogue.phase_names, "phase")
