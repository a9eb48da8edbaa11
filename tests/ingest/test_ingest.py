import io
import json
import os
import shutil
import subprocess
import sys
import textwrap

import pytest
from PIL import Image

from graphkb.errors import InputError, NotFoundError
from graphkb.models import synthetic

from support import cli, count, owner, serving, write_video


def test_the_synthetic_script_is_recovered(kb, synthetic_video):
    (run,) = kb.ingest(synthetic_video)
    assert (run.video, run.frames, run.spans) == ("synthetic", 32, [(0, 32)])
    actions = [event[:5] for event in kb.events("synthetic") if event.verb]
    assert actions == [(step.instrument, step.verb, step.target, step.start, step.end) for step in synthetic.SCRIPT]
    assert [track.name for track in kb.tracks("synthetic")] == [step.instrument for step in synthetic.SCRIPT]
    assert {"liver", "gallbladder", "omentum"} <= set(kb.ask("Which anatomy is visible at 00:10?").answer)
    hook = next(item for item in kb.frame("synthetic", 10).objects if item.name == "hook")
    assert hook.box == pytest.approx(synthetic.draw(10).tips[1][1], abs=0.04)
    plain, drawn = (Image.open(io.BytesIO(kb.picture("synthetic", 10, overlay))) for overlay in (False, True))
    assert plain.size == drawn.size == (synthetic.WIDTH, synthetic.HEIGHT)
    assert plain.tobytes() != drawn.tobytes()


def test_ids_and_replacement(kb, tmp_path):
    (tmp_path / "other").mkdir()
    first = write_video(tmp_path / "case.mp4", [i / 25 for i in range(50)])
    second = write_video(tmp_path / "other/case.mp4", [i / 25 for i in range(75)])
    kb.ingest([first, first])
    kb.ingest(first, "again", fps="all")
    with pytest.raises(InputError, match="already stored, from another file"):
        kb.ingest(second)
    assert [(video.id, video.runs[0].frames) for video in kb.videos()] == [("again", 50), ("case", 2)]
    assert all(not scene.objects for scene in kb.scenes("again"))
    kb.ingest(second, "case")
    assert count(kb, "Frame") == 53
    assert str(tmp_path) not in json.dumps(kb.cypher("MATCH (n) RETURN n").rows)
    shutil.copy(first, second)
    with pytest.raises(NotFoundError, match="has changed"):
        kb.picture("case", 0)
    hashes = [video.parts[0].hash for video in kb.videos()]
    kb.delete("again")
    assert [kb.store.media.get(content) is None for content in hashes] == [True, False]


def test_a_bad_file_fails_alone(kb, tmp_path):
    (tmp_path / "a_bad.mp4").write_text("not a video")
    write_video(tmp_path / "b_good.mp4", [0, 0.04])
    result = cli("ingest", tmp_path)
    assert (result.returncode, result.stdout) == (1, "b_good: 1 frames\n")
    assert "a_bad.mp4" in result.stderr and "Traceback" not in result.stderr


def test_images_stills_and_the_minimum_score(kb, tmp_path):
    for second, time in enumerate([0, 0, 0, 10, 0, 0, 0]):
        Image.fromarray(synthetic.draw(time).image).save(tmp_path / f"{second:06d}.jpg")
    kb.ingest(tmp_path, "video")
    kb.ingest(tmp_path, "stills", stills=True)
    kb.ingest(tmp_path, "strict", min_score=1)
    assert [kb.ask("When does the hook first appear?", video).answer for video in ("video", "stills")] == [None, 3]
    assert kb.tracks("stills") == []
    assert all(item.score == 1 for scene in kb.scenes("strict") for item in scene.objects)


@pytest.mark.parametrize("options", [{"fps": 0}, {"fps": "fast"}, {"min_score": 2}, {"device": "tpu"}, {"model": "x"}])
def test_bad_options(kb, synthetic_video, options):
    with pytest.raises(InputError):
        kb.ingest(synthetic_video, **options)


def test_the_demo(kb, tmp_path):
    result = cli("demo", cwd=tmp_path)
    assert result.returncode == 0, result.stderr
    assert "synthetic operation" in result.stdout and "Stored 32 frames" in result.stdout
    assert "retract (gallbladder)" in result.stdout
    assert Image.open(tmp_path / "graphkb-demo/synthetic.png").size == (synthetic.WIDTH, synthetic.HEIGHT)
    lines = [json.loads(line) for line in cli("export", "scenes", "synthetic").stdout.splitlines()]
    assert [line["time"] for line in lines] == list(range(32))
    assert list(lines[10]) == ["video", "source", "time", "duration", "objects", "relations", "coverage", "spatial"]
    assert list(lines[10]["objects"][0]) == ["id", "name", "kind", "box", "score", "track"]
    assert list(lines[10]["relations"][0]) == ["subject", "predicate", "object", "score"]


def test_a_real_clip(kb, data):
    kb.ingest(data / "clips/VID15_1911.mp4")
    frames = list(kb.scenes("VID15_1911"))
    assert [frame.time for frame in frames] == list(range(32))
    assert sum({"instrument", "anatomy"} <= {item.kind for item in frame.objects} for frame in frames) >= 16
    assert sum(bool(frame.actions) for frame in frames) >= 16
    with pytest.raises(InputError, match="no video stream"):
        kb.ingest(data / "clips/broken_no_video_stream.mp4")


def test_ingesting_and_serving_contact_nothing_but_the_store(kb, synthetic_video, tmp_path):
    """In a plain process with an empty cache, because the libraries keep quiet under pytest and in CI."""
    store = kb.store.connection.address.uri.rpartition(":")[2]
    (tmp_path / "sitecustomize.py").write_text(
        textwrap.dedent(f"""
        import sys

        def watch(event, arguments):
            if event in ("socket.connect", "socket.sendto"):
                place = arguments[1]
            elif event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.gethostbyaddr"):
                place = arguments
            else:
                return
            with open({str(tmp_path / "contacts")!r}, "a") as log:
                print(*place[:2], file=log)
            if place[0] != "127.0.0.1":
                raise OSError("intercepted")

        sys.addaudithook(watch)
        """)
    )
    environment = {name: os.environ[name] for name in ("PATH", "GRAPHKB_HOME", "GRAPHKB_TOKEN")}
    environment |= {"HOME": str(tmp_path), "PYTHONPATH": str(tmp_path)}
    assert cli("ingest", synthetic_video, env=environment).returncode == 0
    with serving(env=environment) as url:
        query = '{ ask(question: "what is the hook doing at 10") { answer } cypher(query: "RETURN 1") { rows } }'
        assert owner.post(f"{url}/graphql", json={"query": query}).json()["data"]["ask"]["answer"] == "dissect"
        assert owner.get(f"{url}/picture?video=synthetic&time=10").status_code == 200
    assert set((tmp_path / "contacts").read_text().splitlines()) == {f"127.0.0.1 {store}"}


def test_asking_and_warm_ingestion_import_no_torch(kb, synthetic_video):
    program = f"""
import sys, graphkb
with graphkb.connect() as kb:
    assert kb.ask("When does the clipper first appear?").answer == 16
    kb.ingest({str(synthetic_video)!r}, device="cpu")
assert "torch" not in sys.modules
"""
    kb.ingest(synthetic_video, device="cpu")
    assert subprocess.run([sys.executable, "-P", "-c", program]).returncode == 0
