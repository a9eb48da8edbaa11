"""Stores and backups are written by the released code itself, taken from the repository's history."""

import json
import os
import subprocess
import sys
import tarfile

import pytest

import graphkb
from graphkb.errors import NotFoundError
from graphkb.store import schema

from support import ROOT, count, empty, write_video

RELEASE = "3d7e0f5"
WRITE = """
import json, sys
from pathlib import Path
import graphkb
from graphkb.records import Phase

def imported(format, name, text, **options):
    Path(name).write_text(text)
    kb.import_files(format, name, **options)

def scenes(video, source, times, objects):
    lines = (json.dumps({"video": video, "source": source, "time": t, "objects": objects(t)}) for t in times)
    imported("scenes", "scenes.jsonl", "\\n".join(lines))

with graphkb.connect() as kb:
    hook = {"name": "hook", "box": [0.1, 0.1, 0.3, 0.3], "score": 0.7}
    for video in ("a", "twin", "plain"):
        scenes(video, "model", range(12), lambda t: [hook, {"name": "liver", "box": [0, 0, 1, 1]}])
    scenes("plain", "expert", range(4, 8), lambda t: [{"name": "grasper"}])
    for video in ("a", "twin"):
        kb.import_files("media", "a.mp4", video)
    imported("out-of-body", "outside.csv", "video,start,end\\na,0,2.5\\ntwin,10,11")
    imported("metadata", "cases.csv", "video,age\\na,54\\nsheet only,61")
    with kb.store.update() as update:
        update.set_phases("a", "long", [Phase("preparation", 0.0, 12.0)])
        update.set_phases("a", "short", [Phase("clipping_cutting", 3.0, 5.0)])
    kb.submit("a.mp4", "queued")
    kb.export("store", "backup.gz")
    assert kb.store.connection.read("MATCH (s:GraphKB) RETURN s.version") == [[2]]
    runs = [run for video in kb.videos() for run in video.runs]
    json.dump({f"{run.video} {run.source}": repr(list(kb.scenes(run.video, run.source))) for run in runs}, sys.stdout)
"""
# Dies in the middle of the upgrade, with a view half written.
KILLED = """
import os, graphkb
from graphkb.store.writing import writer
real, calls = writer.write_summaries, []
writer.write_summaries = lambda *a: os._exit(9) if calls.append(1) or len(calls) == 3 else real(*a)
graphkb.connect()
"""


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The released package, laid out as it is installed."""
    folder = tmp_path_factory.mktemp("release")
    wanted = ["graphkb", "ingest", "models", ":(exclude)*.safetensors"]
    if subprocess.run(["git", "archive", "-o", folder / "code.tar", RELEASE, *wanted], cwd=ROOT).returncode:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("the repository's history is not here")
    with tarfile.open(folder / "code.tar") as archive:
        archive.extractall(folder, filter="data")
    for name in ("ingest", "models"):
        (folder / name).rename(folder / "graphkb" / name)
    (folder / "graphkb/models/weights").mkdir()
    return folder


@pytest.fixture
def released_scenes(connected, release, tmp_path):
    """Leaves the store as the release wrote it."""
    connection = empty(connected).store.connection
    for statement in ("MATCH (s:GraphKB) DELETE s", "DROP CONSTRAINT media_hash", "DROP CONSTRAINT procedure_name"):
        connection.write(statement)
    write_video(tmp_path / "a.mp4", range(12), rate=1)
    try:
        done = subprocess.run(
            [sys.executable, "-c", WRITE],
            cwd=tmp_path,
            env=os.environ | {"PYTHONPATH": str(release)},
            capture_output=True,
        )
        assert done.returncode == 0, done.stderr.decode()
        yield json.loads(done.stdout)
    finally:
        graphkb.connect().close()


def check_whole(kb, released_scenes):
    videos = {video.id: video for video in kb.videos()}
    recorded = {
        f"{run.video} {run.source}": repr(list(kb.store.snapshot().scenes(run)))
        for video in videos.values()
        for run in video.recorded
    }
    assert recorded == released_scenes
    assert [videos[name].metadata for name in ("a", "sheet only")] == [{"age": 54}, {"age": 61}]
    assert {video.procedure for video in videos.values()} == {"cholecystectomy"}
    assert videos["a"].phases == [("preparation", 0, 3), ("clipping_cutting", 3, 5), ("preparation", 5, 12)]
    assert videos["a"].phases_from("long").phases == [("preparation", 0, 12)]
    hook = {name: [e[3:5] for e in kb.events(name) if e.key == "hook"] for name in ("a", "twin", "plain")}
    assert hook == {"a": [(3, 10), (11, 12)], "twin": [(3, 10), (11, 12)], "plain": [(0, 4), (8, 12)]}
    assert kb.picture("twin", 5)
    with pytest.raises(NotFoundError, match="withheld"):
        kb.picture("twin", 1)
    assert kb.store.connection.read("MATCH (r:Run) RETURN DISTINCT r.state") == [["finished"]]


def test_a_released_store_and_backup_open_whole_even_after_a_kill(released_scenes, release, tmp_path):
    assert subprocess.run([sys.executable, "-P", "-c", KILLED], capture_output=True).returncode == 9
    older = [sys.executable, "-c", "import graphkb; graphkb.connect()"]
    refused = subprocess.run(older, cwd=release, capture_output=True, text=True)
    assert "format version 3" in refused.stderr
    with graphkb.connect() as kb:
        state = kb.store.connection.read("MATCH (s:GraphKB) RETURN s.version, s.upgrading")
        assert state == [[schema.VERSION, None]]
        assert kb.store.connection.read("SHOW CONSTRAINTS WHERE name = 'media_hash'")
        check_whole(kb, released_scenes)
        assert [(job.video, job.status.value) for job in kb.jobs()] == [("queued", "queued")]

        empty(kb).import_files("store", tmp_path / "backup.gz")
        check_whole(kb, released_scenes)

        # What the release erased cannot come back, so that time counts as never seen, not as empty.
        (tmp_path / "none.csv").write_text("video,start,end\na,,")
        kb.import_files("out-of-body", tmp_path / "none.csv", replace=True)
        assert [video.current.spans for video in kb.videos() if video.parts] == [[(3, 12)], [(0, 10), (11, 12)]]
        assert count(kb, "Media") == 1
