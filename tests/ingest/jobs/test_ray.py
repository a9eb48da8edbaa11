import os
import socket
import subprocess
import sys
import tempfile
from dataclasses import replace
from pathlib import Path

import pytest

from graphkb import paths
from graphkb.errors import InputError
from graphkb.ingest.jobs import remote
from graphkb.ingest.jobs.cluster import places, what_is_missing

from support import COMMAND, ROOT, cli, count, wait_until, write_video

WRITING = "MATCH (r:Run {video_key: $video, state: 'writing'}) RETURN r.id"


@pytest.fixture(scope="module")
def cluster():
    """Its process, its address, and the environment in which Ray asks nothing of any other host."""
    with tempfile.TemporaryDirectory() as folder:  # short, since Ray puts sockets there
        Path(folder, "ray_bootstrap_config.yaml").write_text("{}")  # or the head asks clouds' metadata addresses
        environment = {name: os.environ[name] for name in ("PATH", "GRAPHKB_HOME")} | {
            "HOME": folder,
            "RAY_TMPDIR": folder,
            "GRAPHKB_CACHE": str(paths.cache()),
            "RAY_USAGE_STATS_ENABLED": "0",
            "RAY_USAGE_STATS_REPORT_URL": "",  # or the head reports that reporting is off
            "RAY_worker_niceness": "0",  # or its workers starve on a busy machine
            "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # take the loopback address, without looking for another
        }
        command = [sys.executable, "-P", ROOT / "tests/ray_nodes.py"]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        with subprocess.Popen(command, env=environment, cwd=folder, **pipes) as nodes:
            yield nodes, nodes.stdout.readline().strip(), environment


def test_files_that_the_nodes_cannot_see_are_refused_at_once(kb, cluster, synthetic_video):
    _, address, environment = cluster
    # The same path leads elsewhere for each process, as a folder does that is not shared.
    result = cli(
        "ingest", "/proc/self/cwd/synthetic.mp4", "--ray", address, env=environment, cwd=synthetic_video.parent
    )
    assert result.returncode == 1 and "cannot read /proc/self/cwd/synthetic.mp4" in result.stderr
    assert kb.jobs() == []


def test_losing_a_node_loses_no_video_and_the_graphs_are_the_same(kb, cluster, synthetic_video, tmp_path):
    nodes, address, environment = cluster
    for name in ("a", "b"):
        (tmp_path / f"{name}.mp4").write_bytes(synthetic_video.read_bytes())
    (tmp_path / "c.mp4").write_text("not a video")
    write_video(tmp_path / "d.mp4", [0, 0.04])
    command = [*COMMAND, "ingest", tmp_path, "--fps", "5", "--ray", address]
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True
    ) as driver:
        try:
            # A write that is held up keeps both nodes in the middle of a video, however fast they are.
            with kb.store.connection.session() as session, session.begin_transaction(timeout=600) as holding:
                for video in ("a", "b"):
                    (run,) = wait_until(lambda: kb.store.connection.read(WRITING, video=video))  # noqa: B023
                    holding.run("MATCH (r:Run {id: $id}) SET r.touched = 0", id=run[0]).consume()
                print("kill", file=nodes.stdin, flush=True)
                assert any("has stopped" in line for line in driver.stderr)
            errors, output = driver.stderr.read(), driver.stdout.read()
        except BaseException:
            driver.kill()
            raise
    assert driver.returncode == 1 and "1 of 4 videos failed:\nc.mp4" in errors, errors
    assert sorted(output.splitlines()) == ["a: 160 frames", "b: 160 frames", "d: 1 frames"]
    assert (count(kb, "Run"), count(kb, "Frame")) == (3, 321)
    assert kb.picture("a", 3) == kb.picture("b", 3)
    kb.ingest(synthetic_video, fps=5)
    assert list(kb.scenes("a")) == list(kb.scenes("b")) == list(kb.scenes("synthetic"))
    assert kb.events("a") == kb.events("b") == kb.events("synthetic")


def test_an_unreachable_store_or_cluster_is_named(kb, synthetic_video):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        nowhere, address = f"127.0.0.1:{closed.getsockname()[1]}", kb.store.connection.address
        here, there = (remote.reach(each, []) for each in (address, replace(address, uri=f"bolt://{nowhere}")))
        assert what_is_missing(here, here, []) is None
        assert "Set NEO4J_URI" in what_is_missing(here, there, [])
        for wrong, message in ((nowhere, "Cannot join"), ("local", "HOST:PORT")):
            with pytest.raises(InputError, match=message):
                kb.ingest(synthetic_video, ray=wrong)


def test_gpus_are_used_where_there_are_any():
    listed = [
        ("head", True, {}),
        ("big", True, {"CPU": 16}),
        ("gpu", True, {"CPU": 6, "GPU": 2}),
        ("x", False, {"GPU": 1}),
    ]
    nodes = [{"NodeID": name, "NodeName": name, "Alive": alive, "Resources": has} for name, alive, has in listed]
    assert [place[1:] for place in places(nodes, "auto")] == [("gpu", 3, 1)] * 2
    assert [place[1:] for place in places(nodes, "cpu")] == [("big", 8, 0), ("big", 8, 0), ("gpu", 6, 0)]
    with pytest.raises(InputError, match="no GPU"):
        places(nodes[:2], "cuda")
