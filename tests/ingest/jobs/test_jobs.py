import json
import os
import shutil
import signal
import subprocess
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

import graphkb
from graphkb.errors import InputError, StoreError
from graphkb.records import ALL_FACTS, JobStatus, Run
from graphkb.store import jobs as queue
from graphkb.store.claim import ClaimLost
from graphkb.store.local import LocalServer

from support import COMMAND, cli, count, owner, scene, serving, wait_until, write_video


def clip(path, seconds=2, **options):
    path.parent.mkdir(exist_ok=True)
    return write_video(path, [i / 25 for i in range(25 * seconds)], **options)


def states(kb):
    return [(job.video, job.status.value) for job in reversed(kb.jobs())]


@pytest.fixture(scope="module")
def long_video(tmp_path_factory):
    """At every frame it takes minutes, so a test can stop it half way on any machine."""
    return clip(tmp_path_factory.mktemp("long") / "long.mp4", 800, options={"preset": "ultrafast"})


def test_a_rerun_skips_only_what_is_the_same(kb, tmp_path):
    video = clip(tmp_path / "case.mp4")
    (first,) = kb.ingest(video)
    (job,) = kb.jobs()
    assert (job.status, job.frames_done, job.frames_expected, job.skipped) == (JobStatus.DONE, 2, 2, False)
    assert kb.ingest(video)[0].id == first.id
    assert [(again.id, again.skipped) for again in kb.jobs()] == [(job.id, True)]
    (tmp_path / "moved").mkdir()
    moved = video.rename(tmp_path / "moved/case.mp4")
    assert kb.ingest(moved)[0].id == first.id and kb.picture("case", 1)
    changes = [{"force": True}, {"fps": 2}, {"fps": 2, "min_score": 0.5}, {"fps": 2, "min_score": 0.5, "stills": True}]
    assert len({first.id, *(kb.ingest(moved, **change)[0].id for change in changes)}) == 5
    assert count(kb, "Run") == 1


def test_what_is_left_unsaid_replaces_nothing(kb, tmp_path, caplog):
    def made(**options):
        (run,) = kb.ingest(video, **options)
        return run.id, [run.provenance[name] for name in ("fps", "min_score", "relation_method")] + [run.stills]

    video = clip(tmp_path / "case.mp4")
    first = made(fps=2, min_score=0.5, stills=True)
    method = first[1][2]
    with caplog.at_level("INFO", "graphkb"):
        assert made() == made(id="case") == made(fps="2", model="fast", relations=method) == first
    assert "stored already (model fast, fps 2, minimum score 0.5, stills), and is kept" in caplog.text
    forced = made(force=True)
    assert forced[0] != first[0] and forced[1] == first[1]
    assert made(fps=1)[1] == [1, 0.5, method, True]
    assert made(min_score="own", stills=False)[1] == [1, None, method, False]


@pytest.mark.parametrize("model", ["accurate", "my_own"])
def test_a_run_of_other_weights_is_kept(kb, tmp_path, model):
    (run,) = kb.ingest(video := clip(tmp_path / "case.mp4"))
    other = Run("case", "model", run.covers, run.names, provenance=run.provenance | {"model": model, "detector": "old"})
    with kb.store.update() as update:
        update.add_run(other, [scene(0, "hook")])
    assert kb.ingest(video)[0].id == other.id
    if model == "my_own":
        with pytest.raises(InputError, match="name one with --model"):
            kb.ingest(video, fps=2)


def test_images_keep_their_rate(kb, tmp_path):
    for number in (0, 25, 50):
        Image.new("RGB", (64, 48), (number, 90, 90)).save(tmp_path / f"{number}.png")
    (run,) = kb.ingest(tmp_path, image_rate=25)
    assert kb.ingest(tmp_path)[0].id == run.id
    assert [item.time for item in kb.scenes(kb.ingest(tmp_path, min_score=0.5)[0].video)] == [0, 1, 2]
    assert [item.time for item in kb.scenes(kb.ingest(tmp_path, image_rate=1)[0].video)] == [0, 25, 50]


def test_a_request_of_the_first_release_runs(kb, tmp_path):
    settings = {"stills": False, "min_score": None, "image_rate": 1.0, "model": "auto", "device": "auto"}
    request = {"paths": [str(clip(tmp_path / "case.mp4", 1))], "may_replace": False}
    for fps in (None, 1.0):  # every frame, and then that release's default
        old = request | {"settings": settings | {"fps": fps, "relations": None, "force": False}}
        assert kb.finish(kb.store.jobs.submit([("case", old)]))[0].frames == 25


def test_a_file_changed_in_place_is_not_taken_for_the_old_one(kb, tmp_path):
    video = clip(tmp_path / "case.ts")
    kb.ingest(video)
    before = video.stat()
    video.write_bytes(video.read_bytes().replace(b"x264", b"X264"))
    os.utime(video, ns=(before.st_atime_ns, before.st_mtime_ns))
    with pytest.raises(InputError, match="from another file"):
        kb.ingest(video)


def test_two_files_of_one_stem_never_overwrite_each_other(kb, tmp_path):
    clip(tmp_path / "case.MOV", 2), clip(tmp_path / "CASE.mp4", 3)
    for _ in range(2):
        with pytest.raises(InputError, match=r"1 of 2 videos failed:\nCASE.mp4: case is already stored"):
            kb.ingest(tmp_path)
        assert states(kb) == [("case", "done"), ("CASE", "failed")]
        assert count(kb, "Frame") == 2


def test_a_half_copied_file_is_partial_until_the_copy_ends(kb, tmp_path):
    video = clip(tmp_path / "case.mkv", 12, options={"g": "10"})
    whole = video.read_bytes()
    video.write_bytes(whole[: len(whole) // 2])
    (run,) = kb.ingest(video)
    (job,) = kb.jobs()
    assert job.status is JobStatus.PARTIAL and 3 < job.stopped_at < 9
    assert run.spans == [(0, job.stopped_at)] and job.frames_done < job.frames_expected == 12
    video.write_bytes(whole)
    assert kb.finish([kb.retry(job.id)])[0].frames == 12
    assert states(kb) == [("case", "done")]


def test_an_old_job_replaces_a_newer_run_only_when_asked(kb, tmp_path):
    wrong, right = clip(tmp_path / "wrong.mp4", 2), clip(tmp_path / "right.mp4", 3)
    (old,) = kb.submit(wrong, id="case")
    kb.ingest(right, id="case")
    with pytest.raises(InputError, match="Another run of case was stored"):
        kb.finish([old])
    with pytest.raises(queue.WouldReplace):
        kb.retry(old.id)
    assert count(kb, "Frame") == 3
    assert kb.finish([kb.retry(old.id, replace=True)])[0].frames == 2
    kb.delete("case")
    with pytest.raises(InputError, match="no job"):
        kb.retry(old.id)


@pytest.mark.parametrize("is_retried", [False, True])
def test_of_two_waiting_jobs_the_one_asked_for_last_is_stored(kb, tmp_path, is_retried):
    (old,) = kb.submit(clip(tmp_path / "wrong.mp4", 2), id="case")
    kb.submit(clip(tmp_path / "right.mp4", 3), id="case")
    if is_retried:
        kb.retry(kb.cancel(old.id).id)
    list(kb.work(until_empty=True))
    assert count(kb, "Frame") == 3


def test_only_an_ended_job_is_dismissed(kb, tmp_path):
    (job,) = kb.submit(clip(tmp_path / "case.mp4"))
    with pytest.raises(InputError, match="Cancel it first"):
        kb.dismiss(job.id)
    kb.finish([job])
    kb.dismiss(job.id)
    assert (kb.jobs(), kb.store.jobs.request(job.id), count(kb, "Frame")) == ([], None, 2)


def test_the_commands(kb, tmp_path):
    clip(tmp_path / "Ünï 手術.MP4"), clip(tmp_path / os.fsdecode(b"latin \xe9.mp4"))
    (tmp_path / "._bad.mp4").write_bytes(b"\x00\x05\x16\x07")
    (tmp_path / "bad.mp4").write_bytes(clip(tmp_path / "bad.mp4").read_bytes()[:1500])
    assert cli("ingest", tmp_path, "--no-wait").stdout.count("queued") == 3
    assert "cancelled" in cli("jobs", "cancel", "ünï 手術").stdout
    assert cli("worker", "--until-empty").returncode == 0
    listed = json.loads(cli("jobs", "--json").stdout)
    assert [(job["video"], job["status"]) for job in listed] == [
        ("Ünï 手術", "cancelled"),
        ("latin _", "done"),
        ("bad", "failed"),
    ]
    assert "index is missing" in listed[2]["error"] and listed[2]["files"] == "bad.mp4"
    retried = cli("jobs", "retry", "--all")
    assert (retried.returncode, retried.stdout) == (1, "Ünï 手術: 2 frames\n")
    assert "bad.mp4: The file is damaged" in retried.stderr
    kb.delete("bad")
    assert kb.jobs("failed") == [] and kb.store.jobs.request(listed[2]["id"]) is None


def test_cancelling_keeps_the_earlier_run(kb, long_video):
    (earlier,) = kb.ingest(long_video, fps=0.01)
    (job,) = kb.submit(long_video, fps="all")
    with ThreadPoolExecutor(1) as pool:
        waiting = pool.submit(kb.finish, [job])
        try:
            (running,) = wait_until(lambda: [job for job in kb.jobs("running") if job.seconds_left])
        finally:
            assert kb.cancel(job.id).status is JobStatus.CANCELLED
        with pytest.raises(InputError, match="cancelled"):
            waiting.result()
    assert 0 < running.frames_done < running.frames_expected == 20000
    assert kb.videos()[0].runs[0].id == earlier.id and count(kb, "Frame") == earlier.frames


@pytest.mark.parametrize(
    ("command", "stop", "left"),
    [
        ("ingest", signal.SIGKILL, "failed"),
        ("ingest", signal.SIGINT, "cancelled"),
        ("worker", signal.SIGTERM, "queued"),
    ],
)
def test_a_stopped_process_leaves_no_job_running(kb, long_video, command, stop, left):
    (earlier,) = kb.ingest(long_video, fps=0.01)
    kb.submit(long_video, fps="all")
    arguments = [long_video, "--fps", "all"] if command == "ingest" else []
    # A test run in the background ignores Ctrl-C, and its children would inherit that.
    options = {"stderr": subprocess.PIPE, "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)}
    with subprocess.Popen([*COMMAND, command, *arguments], text=True, **options) as process:
        try:
            wait_until(lambda: count(kb, "Run") == 2)
        finally:
            process.send_signal(stop)
        assert "Traceback" not in process.communicate()[1]
    assert states(kb) == [("long", left)]
    assert len(list(kb.scenes("long"))) == earlier.frames
    assert kb.ingest(long_video, fps=0.01)[0].id == earlier.id
    assert (count(kb, "Run"), count(kb, "Frame"), states(kb)) == (1, earlier.frames, [("long", "done")])


def test_killing_neo4j_loses_only_the_unfinished_run(long_video, tmp_path):
    server = LocalServer(tmp_path)

    def kill(video, done, expected):
        if done == 5:
            server.process().kill()

    try:
        with graphkb.connect(tmp_path) as kb:
            (earlier,) = kb.ingest(long_video, fps=0.01)
            with pytest.raises(StoreError, match="Neo4j"):
                kb.ingest(long_video, fps=0.02, progress=kill)
        with graphkb.connect(tmp_path) as kb:
            assert [(job.status, job.error) for job in kb.jobs()] == [(JobStatus.FAILED, queue.INTERRUPTED)]
            assert len(list(kb.scenes("long"))) == earlier.frames
            assert kb.ingest(long_video, fps=0.02)[0].frames == count(kb, "Frame") == 16
            assert count(kb, "Run") == 1
    finally:
        if process := server.process():
            process.kill()


def test_workers_take_each_job_once_and_never_share_a_video(kb):
    jobs = kb.store.jobs.submit([(f"v{i % 3}", {"paths": [str(i)]}) for i in range(12)])
    busy, taken = {f"v{i}": threading.Lock() for i in range(3)}, []

    def work(_):
        with graphkb.connect() as own:
            while any(own.store.jobs.waiting()):
                with own.store.jobs.claim() as claim:
                    if claim:
                        assert busy[claim.video].acquire(blocking=False)
                        assert own.store.jobs.get(claim.job).status is JobStatus.RUNNING
                        taken.append(claim.job)
                        busy[claim.video].release()
                        assert claim.report(own.store.connection, status="done")

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(work, range(4)))
    assert sorted(taken) == sorted(job.id for job in jobs)


def test_a_silent_worker_of_another_home_loses_its_job_and_cannot_publish(kb, tmp_path, monkeypatch):
    elsewhere = queue.JobQueue(kb.store.connection, tmp_path)
    (job,) = elsewhere.submit([("v", {"paths": []})])
    assert not any(kb.store.jobs.waiting())
    with elsewhere.claim() as claim, pytest.raises(ClaimLost), kb.store.update(claim) as update:
        update.add_run(Run("v", "model", list(ALL_FACTS), []), [scene(0, "hook")])
        assert states(kb) == [("v", "running")]
        monkeypatch.setattr(queue, "LEASE", 0)
        wait_until(lambda: kb.jobs("failed"))
    assert (kb.videos(), count(kb, "Frame")) == ([], 0)
    with pytest.raises(InputError, match="another GRAPHKB_HOME"):
        kb.retry(job.id)


def test_jobs_through_graphql(kb, url, tmp_path):
    root = tmp_path / "media"
    clip(root / "Jane Doe.mp4"), clip(tmp_path / "outside/private.mp4")
    (root / "John Roe.mp4").write_text("not a video")
    (root / "linked").mkdir()
    (root / "linked/a.mp4").symlink_to(tmp_path / "outside/private.mp4")
    shutil.copytree(tmp_path / "outside", tmp_path / "media2")
    replies = []

    def post(address, text, **variables):
        replies.append(owner.post(f"{address}/graphql", json={"query": text, "variables": variables}, timeout=60))
        reply = replies[-1].json()
        return reply["errors"][0]["message"] if "errors" in reply else next(iter(reply["data"].values()))

    ingest = "mutation($path: String!, $id: ID) { ingest(path: $path, id: $id) { id video } }"
    assert post(url, "{ canIngest }") is False and "no media root" in post(url, ingest, path=".")
    with serving(env=os.environ | {"GRAPHKB_MEDIA_ROOT": str(root)}) as server:
        outside = ["../outside", "../media2", str(tmp_path / "outside"), "linked", "linked/a.mp4", "none.mp4", "a\0b"]
        (refusal,) = {post(server, ingest, path=path) for path in outside}
        assert "under the media root" in refusal
        assert "model" in post(server, 'mutation { ingest(path: ".", model: "../weights") { id } }')
        (good,) = post(server, ingest, path="Jane Doe.mp4", id="case1")
        (bad,) = post(server, ingest, path="John Roe.mp4", id="case2")
        wait_until(lambda: states(kb) == [("case1", "done"), ("case2", "failed")])
        first = post(server, "{ jobs(first: 1) { nodes { video error } pageInfo { endCursor } } }")
        assert first["nodes"] == [{"video": "case2", "error": "The file is damaged, or is not a video."}]
        page = "query($after: String) { jobs(after: $after) { nodes { id framesDone } } }"
        assert post(server, page, after=first["pageInfo"]["endCursor"])["nodes"] == [
            {"id": good["id"], "framesDone": 2}
        ]
    change = "mutation($id: ID!) { %s(id: $id) { status } }"
    steps = [("retryJob", bad), ("retryJob", bad), ("cancelJob", bad), ("cancelJob", good), ("retryJob", good)]
    assert "no media root" in post(url, change % "retryJob", id=bad["id"])
    with serving(env=os.environ | {"GRAPHKB_MEDIA_ROOT": str(root), "GRAPHKB_NO_WORKER": "1"}) as idle:
        statuses = [post(idle, change % name, id=job["id"])["status"] for name, job in steps]
    assert statuses == ["QUEUED", "QUEUED", "CANCELLED", "DONE", "DONE"]
    assert post(url, "{ jobs(status: CANCELLED) { nodes { video } } }")["nodes"] == [{"video": "case2"}]
    assert post(url, '{ job(id: "none") { id } }') is None
    assert post(url, '{ cypher(query: "MATCH (n) RETURN n") { rows } }')["rows"]
    assert not [word for word in ("Doe", "Roe", tmp_path.name) for reply in replies if word in reply.text]
