import errno
import os
import socket
import stat

import pytest

from graphkb.errors import InputError
from graphkb.files import file_name, filling, replacing


def modes(folder):
    return {str(path.relative_to(folder)): stat.S_IMODE(path.stat().st_mode) for path in folder.rglob("*")}


def test_a_file_is_replaced_by_a_private_one_through_its_link(tmp_path):
    (tmp_path / "real").write_text("old")
    (tmp_path / "link").symlink_to("real")
    with replacing(tmp_path / "link") as unfinished:
        unfinished.write_text("new")
        assert (tmp_path / "real").read_text() == "old"
    assert (tmp_path / "link").is_symlink() and (tmp_path / "real").read_text() == "new"
    assert modes(tmp_path) == {"real": 0o600, "link": 0o600}


def test_a_full_disk_is_named_and_leaves_what_was_there(tmp_path):
    (tmp_path / "a").write_text("old")
    with pytest.raises(InputError, match=r"the disk at /.* is full"), replacing(tmp_path / "a") as unfinished:
        unfinished.write_text("ne")
        raise OSError(errno.ENOSPC, "No space left on device")
    with pytest.raises(InputError, match="quota"), filling(tmp_path) as scratch:
        (scratch / "a").write_text("ne")
        raise OSError(errno.EDQUOT, "Disk quota exceeded")
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a", "old")]


def test_pipes_and_descriptors_are_written_directly(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with (tmp_path / "redirected").open("w") as file:
        (tmp_path / "stdout").symlink_to(f"/dev/fd/{file.fileno()}")
        for path in (tmp_path / "pipe", tmp_path / "stdout"):
            with replacing(path) as unfinished:
                assert unfinished == path


def test_a_folder_is_private_at_every_level_and_loses_what_a_killed_export_left(tmp_path):
    left = tmp_path / "out" / f".graphkb-{socket.gethostname()}-99999999-x.part"
    left.parent.mkdir(0o700)
    left.mkdir()
    with filling(tmp_path / "out") as scratch:
        (scratch / "a" / "b").mkdir(parents=True)
        (scratch / "a" / "b" / "c").write_text("new")
    assert modes(tmp_path) == {"out": 0o700, "out/a": 0o700, "out/a/b": 0o700, "out/a/b/c": 0o600}


def test_any_id_gives_a_file_name_of_its_own():
    assert file_name("../a/b") == "%2E.%2Fa%2Fb"
    names = {file_name(letter * 100 + end) for letter in "胆/😀" for end in "12"}
    assert len(names) == 6 and all(len(f"{name}_172800.json".encode()) <= 255 for name in names)
