import json
import os
import random
import socket
import stat
import subprocess

import psutil
import pytest

import graphkb
from graphkb.errors import StoreError
from graphkb.store import downloads, full_disk, local
from graphkb.store.connection import StoreReadOnly
from graphkb.store.local import LocalServer

from support import COMMAND, cli, store_run


@pytest.fixture
def server(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHKB_HOME", str(tmp_path / "a home"))
    yield LocalServer()
    LocalServer().stop()


def test_one_server_starts_and_its_data_survives_every_mishap(server):
    assert json.loads(cli("db", "status", "--json").stdout)["running"] is False
    starts = [subprocess.Popen([*COMMAND, "db", "start"], stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [start.wait() for start in starts] == [0, 0]
    assert (
        sum(f"--home-dir={server.folder}" in (p.info["cmdline"] or []) for p in psutil.process_iter(["cmdline"])) == 1
    )
    status = json.loads(cli("db", "status", "--json").stdout)
    assert status == {
        "running": True,
        "uri": server.uri,
        "username": "neo4j",
        "password_file": str(server.password_file),
    }
    assert stat.S_IMODE(server.password_file.stat().st_mode) == 0o600
    listening = [c.laddr.ip for c in server.process().net_connections() if c.status == psutil.CONN_LISTEN]
    assert [address.removeprefix("::ffff:") for address in listening] == ["127.0.0.1"]
    with graphkb.connect() as kb:
        store_run(kb, "kept", {"hook": [(0, 5)]})

    first = server.process()
    (server.folder / "pid").unlink()
    graphkb.connect().close()
    assert server.process().pid == first.pid

    server.password_file.write_text("not the password")
    with pytest.raises(StoreError, match=r"refused the username or password\. Delete"):
        graphkb.connect()

    # Killed, with its pid now another process's, its port taken and its password lost.
    first.kill()
    while server.process():
        pass
    server.password_file.unlink()
    (server.folder / "pid").write_text(str(os.getpid()))
    old_port = server.port
    with hold(old_port), graphkb.connect() as kb:
        assert server.port != old_port
        assert kb.ask("How long is the hook in view?", "kept").answer == 5
    assert cli("db", "stop").stdout == "Neo4j stopped.\n"
    assert server.process() is None


def test_a_full_disk_loses_nothing_and_a_read_only_store_still_answers(server, monkeypatch, caplog):
    with graphkb.connect() as kb:
        store_run(kb, "kept", {"hook": [(0, 5)]})
        (log,) = server.folder.glob("data/transactions/neo4j/neostore.transaction.db.*")
        server.process().rlimit(psutil.RLIMIT_FSIZE, (log.stat().st_size + 30_000, psutil.RLIM_INFINITY))
        with pytest.raises(StoreError, match=r"disk, at /.*, is full"):
            store_run(kb, "lost", {"hook": [(0, 500)]}, seconds=500)
    with graphkb.connect() as kb:
        kb.store.jobs.submit([("left", {"paths": []})])
        with kb.store.jobs.claim():
            pass
    assert "was full" in caplog.text
    server.stop()
    monkeypatch.setattr(local, "_SETTINGS", local._SETTINGS + "server.databases.default_to_read_only=true\n")
    with graphkb.connect() as kb:
        assert kb.cypher("MATCH (v:Video) RETURN v.id AS id").rows == [{"id": "kept"}]
        assert kb.ask("How long is the hook in view?", "kept").answer == 5
        assert [job.video for job in kb.jobs("failed")] == ["left"]
        with pytest.raises(StoreReadOnly):
            kb.retry(kb.jobs()[0].id)


def test_a_start_on_a_full_disk_cuts_no_file(server, monkeypatch):
    monkeypatch.setattr(full_disk, "_ROOM_TO_START", float("inf"))
    with pytest.raises(StoreError, match="is full"):
        server.start()
    assert {path.name for path in server.folder.iterdir()} <= {"lock"}


@pytest.mark.parametrize(
    ("ending", "is_mended"), [(slice(-900, None), True), (slice(-900, -500), True), (slice(0), False)]
)
def test_only_a_repeat_is_cut_from_a_log(tmp_path, ending, is_mended):
    (log := tmp_path / "neo4j/neostore.transaction.db.0").parent.mkdir()
    written = random.Random(0).randbytes(5000)
    log.write_bytes(written + written[ending])
    assert (full_disk.mend_logs(tmp_path), log.read_bytes()) == (is_mended, written)
    log.write_bytes(written + bytes(4096))
    assert not full_disk.mend_logs(tmp_path)


def hold(port):
    while True:  # a killed process gives its port up a moment after its command line
        try:
            return socket.create_server(("127.0.0.1", port))
        except OSError:
            pass


def test_a_named_server_is_used_and_its_failures_are_named(kb, tmp_path):
    store_run(kb, "there", {})
    address = kb.store.connection.address
    good = os.environ | {"GRAPHKB_HOME": str(tmp_path), "NEO4J_URI": address.uri, "NEO4J_PASSWORD": address.password}
    assert "there" in cli("videos", env=good).stdout
    assert not (tmp_path / "neo4j").exists()
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        for change, cause in (
            ({"NEO4J_PASSWORD": "wrong"}, "NEO4J_PASSWORD"),
            ({"NEO4J_URI": f"bolt://127.0.0.1:{closed.getsockname()[1]}"}, "Cannot reach Neo4j"),
            ({"NEO4J_URI": "nonsense"}, "bolt://host:7687"),
            ({"NEO4J_DATABASE": "missing"}, "missing"),
        ):
            result = cli("videos", env=good | change)
            assert result.returncode == 1
            assert cause in result.stderr
            assert result.stderr.count("\n") == 1


def test_an_interrupted_download_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setenv("GRAPHKB_CACHE", str(tmp_path))

    def cut(folder):
        (folder / "half").touch()
        raise ConnectionError("the line dropped")

    with pytest.raises(StoreError, match=r"Could not download a thing: the line dropped.*SOME_FOLDER"):
        downloads.fetch_once("thing", cut, "a thing", "SOME_FOLDER")
    folder = downloads.fetch_once("thing", lambda folder: (folder / "whole").touch(), "a thing", "SOME_FOLDER")
    assert {path.name for path in folder.iterdir()} == {"whole", "complete"}
    assert downloads.fetch_once("thing", cut, "a thing", "SOME_FOLDER") == folder
