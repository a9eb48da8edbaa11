"""From the paths that a user gives to one order for each operation."""

import filecmp
import logging
import os
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from graphkb.errors import InputError
from graphkb.ingest.media import files as media
from graphkb.ingest.media import finding, images, recognising
from graphkb.ingest.settings import Settings, WorkOrder
from graphkb.procedures import find_procedure
from graphkb.records import Job, video_key
from graphkb.store.store import Store

log = logging.getLogger(__name__)


def orders_for(paths: Sequence[Path], video_id: str | None, settings: Settings, join: bool = False) -> list[WorkOrder]:
    """Several files under one id are its parts. join: so are the videos of each folder, and all the files given."""
    named = _without_strays(list(dict.fromkeys(paths)), bool(settings.stills))
    found = [(path, finding.find_media(path, bool(settings.stills))) for path in named]
    files = [path for path, _ in found if path.is_file()]
    if join or (video_id is not None and len(files) == len(found)):
        operations: dict[Path, list[Path]] = {}
        for part in dict.fromkeys(part for path, inside in found if path.is_dir() for part in inside):
            operations.setdefault(part if part.is_dir() else part.parent, []).append(part)
        operations = {folder: sorted(parts, key=finding.part_order) for folder, parts in operations.items()}
        if files:
            files = _in_order(files)
            operations[files[0]] = files
    else:
        operations = {path: [path] for _, inside in found for path in inside}
    groups = list(
        zip(finding.default_ids(list(operations), named), map(_without_copies, operations.values()), strict=True)
    )
    if any(len(parts) > 1 and any(map(media.is_images, parts)) for _, parts in groups):
        raise InputError("Only video files can be the parts of one operation. Put images in a folder.")
    if video_id is None:
        return [WorkOrder(name, parts, settings) for name, parts in groups]
    video_key(video_id)  # refuses a bad one
    if len(groups) > 1:
        hint = "" if join else " If they are the parts of one operation, add --join."
        raise InputError(f"An id names one video, but {len(groups)} were given.{hint}")
    return [WorkOrder(video_id.strip(), parts, settings, may_replace=True) for _, parts in groups]


def procedure_record(store: Store, given: str | Path | None) -> dict[str, Any] | None:
    return find_procedure(given, store.snapshot().catalogue.procedures).to_record() if given else None


def submit(store: Store, orders: Sequence[WorkOrder]) -> list[Job]:
    return store.jobs.submit([(order.video, order.to_request()) for order in with_stored_ids(store, orders)])


def with_stored_ids(store: Store, orders: Sequence[WorkOrder]) -> list[WorkOrder]:
    """An order that may replace has the id that the user gave."""
    stored_id = partial(recognising.stored_id, store.media, store.snapshot())
    return [
        order if order.may_replace else replace(order, video=stored_id(order.video, order.paths)) for order in orders
    ]


def under_root(root: Path, relative: str) -> Path:
    """Media that a remote caller names. No link may lead out of the root, and no message tells what lies there."""
    try:
        path = Path(os.path.normpath(root / relative))
        if path.is_relative_to(root) and path.resolve(strict=True).is_relative_to(root):
            found = finding.look_in(path).media if path.is_dir() else [path] * path.is_file()
            inside = [file for each in found if each.is_dir() for file in images.files_in(each, images.SUFFIXES)]
            if found and all(file.resolve().is_relative_to(root) for file in found + inside):
                return path
    except (OSError, ValueError, RuntimeError):  # also a NUL in the name, and a loop of links
        pass
    raise InputError("The path must name a video, or a folder of videos or images, that lies under the media root.")


def _without_strays(paths: list[Path], stills: bool) -> list[Path]:
    """A shell's wildcard also brings sidecars, and the pictures that lie beside videos or case folders."""
    paths = [path for path in paths if not path.name.startswith("._") or len(paths) == 1]
    pictures = [path for path in paths if path.is_file() and media.is_images(path)]
    if stills or len(pictures) in (0, len(paths)):
        return paths
    log.warning("Left out, since one picture is no operation: %s.", finding.some_of(pictures))
    return [path for path in paths if path not in pictures]


def _without_copies(parts: list[Path]) -> list[Path]:
    """Of files with the same bytes, the one with the shortest name is the part."""
    kept: list[Path] = []
    for part in sorted(parts, key=lambda path: len(path.name)):
        if original := next((other for other in kept if _is_copy(part, other)), None):
            log.warning("Left out, since it is a copy of %s: %s.", original.name, part)
        else:
            kept.append(part)
    return [part for part in parts if part in kept]


def _is_copy(path: Path, other: Path) -> bool:
    try:
        return path.stat().st_size > 0 and filecmp.cmp(path, other, shallow=False)
    except OSError:  # its job will fail with the cause
        return False


def _in_order(files: list[Path]) -> list[Path]:
    """As given, except that a shell's wildcard puts part10 before part2."""
    names = [str(path).casefold() for path in files]
    return sorted(files, key=finding.part_order) if names == sorted(names) else files
