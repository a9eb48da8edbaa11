"""The one way to write an output: private to its owner, and whole or not at all."""

import errno
import hashlib
import os
import re
import shutil
import socket
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import psutil

from graphkb.errors import InputError

_LONGEST_NAME = 230  # bytes; file systems allow 255, and callers add a time and a suffix


def file_name(video: str) -> str:
    """An id as one safe path component. Different ids stay different."""
    name = re.sub(r"[^\w. -]|^\.", lambda match: f"%{ord(match[0]):02X}", video)
    if len(name.encode()) <= _LONGEST_NAME:
        return name
    ending = f"~{hashlib.sha256(name.encode()).hexdigest()[:16]}"
    return name.encode()[: _LONGEST_NAME - len(ending)].decode(errors="ignore") + ending


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Where to write a file, which takes the place of path unless the block raises.

    A link is followed. A pipe, a device or an open descriptor has nothing to replace, so it is written directly.
    """
    with _writing(path):
        if is_stream(path):
            yield path
            return
        target = Path(os.path.realpath(path))
        if target.is_dir():
            raise InputError(f"Cannot write {path}: it is a folder.")
        if target.exists() and not os.access(target, os.W_OK):  # renaming would ignore that
            raise InputError(f"Cannot write {path}: it is read-only.")
        with _scratch(target.parent) as scratch:
            unfinished = scratch / target.name
            unfinished.touch(0o600)
            yield unfinished
            with unfinished.open("rb+") as file:
                os.fsync(file.fileno())  # a network disk may only now say that it is full
            unfinished.replace(target)


@contextmanager
def filling(folder: Path) -> Iterator[Path]:
    """An empty folder to write in, whose files move to the same places in folder unless the block raises."""
    with _writing(folder):
        make_folder(folder)
        with _scratch(folder) as scratch:
            yield scratch
            _move_files(scratch, folder)


def make_folder(folder: Path) -> None:
    """Each folder that this makes is private. One that exists is left as it is."""
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(0o700, exist_ok=True)


def digest_of(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def is_empty(folder: Path) -> bool:
    """What a killed `filling` left does not count."""
    return all(path.match(".graphkb-*.part") for path in folder.iterdir())


def is_stream(path: Path) -> bool:
    if not path.exists() or path.is_dir():
        return False
    while path.parent.resolve().parts[1::2] not in (("proc", "fd"), ("proc", "task", "fd")):
        if not path.is_symlink():
            return not path.is_file() or path.parent == Path("/dev/fd")
        path = path.parent / path.readlink()
    return True  # such as /dev/stdout, even where the shell has sent it to a file


def _move_files(source: Path, folder: Path) -> None:
    make_folder(folder)
    for path in list(source.iterdir()):
        if path.is_dir():
            _move_files(path, folder / path.name)
        else:
            path.chmod(0o600)
            shutil.move(path, folder / path.name)  # a subfolder may be a link to another disk


@contextmanager
def _scratch(folder: Path) -> Iterator[Path]:
    """A private, hidden folder on the same disk. Those that killed processes left there are removed."""
    prefix = f".graphkb-{socket.gethostname()}-"
    for left in folder.glob(f"{prefix}*.part"):
        process = left.name.removeprefix(prefix).partition("-")[0]
        if process.isdecimal() and not psutil.pid_exists(int(process)):
            shutil.rmtree(left, ignore_errors=True)
    with tempfile.TemporaryDirectory(".part", f"{prefix}{os.getpid()}-", folder) as scratch:
        yield Path(scratch)


@contextmanager
def _writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT):
            raise InputError(f"Cannot write {path}: {error.strerror or error}.") from error
        target = Path(os.path.realpath(path))
        disk = next(filter(os.path.ismount, [target, *target.parents]))
        what = "the disk" if error.errno == errno.ENOSPC else "your quota on the disk"
        raise InputError(f"Cannot write {path}: {what} at {disk} is full. Free some space and try again.") from error
