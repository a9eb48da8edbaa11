"""What a name in a question stands for. It may be one term of the vocabulary, or a group of them."""

from graphkb.analysis.activity import Activity
from graphkb.procedures import Procedure, default_procedure
from graphkb.store.catalogue import Catalogue

DEFAULT = default_procedure()


class AskedActivity(Activity):
    """Its names were read in the question's own vocabulary. The whole store's may give a group other members."""

    def checked(self, catalogue: Catalogue, vocabulary: Procedure | None = None) -> Activity:
        return self


def activity_of(
    vocabulary: Procedure, subject: str | None, verb: str | None, target: str | None, acting: bool = False
) -> Activity:
    if verb and subject and not target and not can_act(vocabulary, subject):  # "the bag was grasped"
        subject, target = None, subject
    return AskedActivity(subject, verbs_of(vocabulary, verb), target, acting, vocabulary)


def verbs_of(vocabulary: Procedure, name: str | None) -> tuple[str, ...]:
    return () if name is None else (name,) if name in vocabulary.verbs else vocabulary.members(name)


def phases_of(vocabulary: Procedure, name: str) -> tuple[str, ...]:
    return (name,) if name in vocabulary.phases else vocabulary.members(name)


def can_act(vocabulary: Procedure, name: str) -> bool:
    return any(member in vocabulary.acting for member in vocabulary.members(name))


def is_anatomy(vocabulary: Procedure, name: str | None) -> bool:
    return name is not None and vocabulary.members(name)[0] in vocabulary.anatomy


def is_group_of_objects(vocabulary: Procedure, name: str | None) -> bool:
    return name is not None and name not in vocabulary.objects and vocabulary.members(name)[0] in vocabulary.objects


def phases_named_after(vocabulary: Procedure, verb: str) -> tuple[str, ...]:
    """The group of phases that has one of the verb's words as its name. To a surgeon, its time is theirs."""
    named = (name for name in vocabulary.groups if vocabulary.meaning("verbs", name) == verb)
    return next((vocabulary.members(name) for name in named if _first(vocabulary, name) in vocabulary.phases), ())


def verb_done_to(vocabulary: Procedure, names: tuple[str, ...]) -> str | None:
    """The verb that starts the name of a group of just these objects, as in `ligated_structure`."""
    groups = (name for name, group in vocabulary.groups.items() if set(group.members) == set(names))
    verbs = (vocabulary.meaning("verbs", name.partition("_")[0]) for name in groups)
    return next((verb for verb in verbs if verb in vocabulary.verbs), None)


def _first(vocabulary: Procedure, group: str) -> str:
    return vocabulary.groups[group].members[0]
