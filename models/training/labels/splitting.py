"""Putting each of a user's pictures in one split. What anything calls a test picture stays one."""

import logging
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterable, Sequence
from dataclasses import replace

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.models.training.labels.folder import Folder, Item, splits_named
from graphkb.models.training.labels.operations import SPLIT_FOLDER, name_operations
from graphkb.models.training.labels.split_lists import stated_splits
from graphkb.models.training.splits import Split, for_validation, held_out, some

log = logging.getLogger(__name__)
_PRECEDENCE: tuple[Split, ...] = ("test", "validation", "train")


class Splits:
    def __init__(self, items: list[Item], folder: Folder, hold_out: Sequence[str] = ()) -> None:
        self._root = folder.root
        items = _each_once(_claimed(items, folder), folder)
        self._has_operations = name_operations(items, folder)
        self.held_out = held_out(hold_out, {item.operation for item in items})
        items = [item for item in items if item.operation not in self.held_out]
        if not any(item.splits == {"train"} for item in items):  # `val` repeats `train`, since ultralytics needs one
            for item in (item for item in items if "train" in item.splits):
                item.splits.discard("validation")
        if overruled := [item.picture for item in items if "test" in item.splits and len(item.splits) > 1]:
            log.warning(
                "%d test pictures, such as %s, are in another split too. They are used only for testing.",
                len(overruled),
                overruled[0],
            )
        self._items: dict[Split, list[Item]] = {split: [] for split in _PRECEDENCE}
        for item in sorted(items, key=lambda item: item.picture):
            self._items[min(item.splits, key=_PRECEDENCE.index)].append(item)
        if self._items["train"] and not self._items["validation"]:
            self._keep_for_validation()
        self._check_sides()

    def __getitem__(self, split: Split) -> list[Item]:
        if not self._items[split]:
            known = ", ".join(name for name, items in self._items.items() if items)
            raise InputError(f"{self._root} has no {split} pictures. Its splits: {known}.")
        return self._items[split]

    def everything(self) -> list[Item]:
        return [item for items in self._items.values() for item in items]

    def _keep_for_validation(self) -> None:
        training = self._items["train"]
        operations = {item.operation for item in training}
        if not self._has_operations or len(operations) < 2:
            raise InputError(
                f"Names such as {training[0].picture.name} do not tell one operation from another, so none can be kept "
                "for validation. Name the pictures like case07_000123.jpg, give each operation a folder, or put some "
                "operations in a folder named val."
            )
        kept = for_validation(operations)
        self._items["validation"] = [item for item in training if item.operation in kept]
        self._items["train"] = [item for item in training if item.operation not in kept]

    def _check_sides(self) -> None:
        sides = Counter(name for items in self._items.values() for name in {item.operation for item in items})
        if not self._has_operations:
            log.warning("The pictures' names do not tell operations apart, so one may be on both sides of the split.")
        elif shared := sorted(name for name, count in sides.items() if count > 1):
            log.warning("On both sides of the split, so the figures will flatter the model: %s.", some(shared))


def _claimed(items: list[Item], folder: Folder) -> list[Item]:
    """Where a list or a folder says what to train on, what nothing claims is left out."""
    stated = stated_splits(folder)
    parents = {parent for item in items for parent in item.picture.parents[: len(folder.parts(item.picture)) - 1]}
    beside_train = {parent.parent for parent in parents if "train" in splits_named(parent.name)}
    for item in items:
        named = item.splits | splits_named(*folder.parts(item.picture)[:-1])
        listed = {split for split, pictures in stated.items() if item.picture in pictures}
        # A list of a split's pictures replaces what names say of that split.
        claims = listed | (named - stated.keys()) | (named & {"test"})
        if "validation" in claims - listed:
            claims.discard("train")
        is_apart = "train" in stated or not beside_train.isdisjoint(item.picture.parents)
        item.splits = claims or (set() if is_apart else {"train"})
    if unused := [item.picture for item in items if not item.splits]:
        log.warning(
            "%d pictures, such as %s, are in none of the stated splits, and are left out.", len(unused), unused[0]
        )
    return [item for item in items if item.splits]


def _each_once(items: Iterable[Item], folder: Folder) -> list[Item]:
    """A picture may be in several label files, and copied to several splits' folders."""
    alike = defaultdict(list)
    for item in items:
        place = folder.place(item.picture)
        below = max((i + 1 for i, part in enumerate(place[:-1]) if SPLIT_FOLDER.fullmatch(part)), default=0)
        alike[place[below:]].append(item)
    merged: dict[Hashable, Item] = {}
    for name, group in alike.items():
        for item in group:
            key = (name, len(group) > 1 and checkpoint.digest(item.picture))
            merged[key] = _joined(merged[key], item) if key in merged else item
    return list(merged.values())


def _joined(first: Item, other: Item) -> Item:
    """Each class's boxes come from the first file that has any."""
    boxed = {name for name, _ in first.boxes}
    return replace(
        first,
        boxes=first.boxes + [row for row in other.boxes if row[0] not in boxed],
        unlabelled=first.unlabelled | other.unlabelled,
        splits=first.splits | other.splits,
    )
