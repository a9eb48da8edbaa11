import os
import signal
import subprocess
import sys
import threading

import psutil
import pytest

from graphkb.errors import InputError
from graphkb.ingest import pipeline
from graphkb.ingest.jobs import attempt
from graphkb.store import jobs as queue

from support import COMMAND, wait_until, write_video


@pytest.fixture
def release(monkeypatch):
    """Beats are quick, and work that waits for this event ends with the test."""
    monkeypatch.setattr(attempt, "BEAT", 0.02)
    yield (event := threading.Event())
    event.set()


def test_a_stalled_job_fails_and_the_next_one_runs(kb, tmp_path, release, monkeypatch):
    def stick(video, done, expected):
        if video == "a":
            watched[-1]._patience = 5
            release.wait()

    watched, run = [], attempt.Attempt.run
    monkeypatch.setattr(attempt, "PATIENCE", 10**6)
    monkeypatch.setattr(attempt, "PATIENCE_WITH_A_MODEL", 10**6)
    monkeypatch.setattr(attempt.Attempt, "run", lambda self, work: (watched.append(self), run(self, work)))
    videos = [write_video(tmp_path / f"{name}.mp4", [0, 0.04]) for name in "ab"]
    with pytest.raises(InputError, match=r"1 of 2 videos failed:\na.mp4: It made no progress"):
        kb.ingest(videos, progress=stick)
    assert kb.finish([kb.retry(kb.jobs("failed")[0].id)])[0].frames == 1
    release.set()
    wait_until(lambda: not attempt.any_given_up())
    assert [(video.id, len(list(kb.scenes(video.id)))) for video in kb.videos()] == [("a", 1), ("b", 1)]


def test_cancel_frees_a_worker_that_is_stuck(kb, release, monkeypatch):
    monkeypatch.setattr(pipeline, "ingest", lambda store, load, claim, _: (kb.cancel(claim.job), release.wait()))
    kb.store.jobs.submit([("v", {"paths": []})])
    assert [job.status.value for job in kb.work(until_empty=True)] == ["cancelled"]


@pytest.mark.parametrize("slow", ["reading", "model", "neo4j"])
def test_slow_work_is_left_alone(kb, release, monkeypatch, tmp_path, slow):
    def pulse(claim):
        if slow == "reading":
            (tmp_path / "file").read_bytes()
        beats.append(claim)
        if len(beats) == 20:
            release.set()

    def work():
        waiting = {"model": watched.loading_a_model, "neo4j": kb.store.connection.session}.get(slow, threading.Lock)
        with waiting():
            is_busy.set()
            release.wait()

    (tmp_path / "file").write_bytes(bytes(2**20))
    beats, is_busy = [], threading.Event()
    monkeypatch.setattr(attempt, "PATIENCE", 10)
    monkeypatch.setattr(kb.store.jobs, "pulse", lambda claim: is_busy.wait() and pulse(claim))
    kb.store.jobs.submit([("v", {"paths": []})])
    with kb.store.jobs.claim() as claim:
        watched = attempt.Attempt(kb.store, claim, None)
        watched.run(work)


def test_a_frozen_workers_job_fails_and_another_can_take_it(kb, monkeypatch):
    (job,) = kb.store.jobs.submit([("v", {"paths": []})])
    with kb.store.jobs.claim() as frozen:
        with monkeypatch.context() as patch:
            patch.setattr(queue, "SILENCE", -1)
            assert [job.error for job in kb.jobs()] == [queue.FROZEN]
        kb.retry(job.id)
        with kb.store.jobs.claim() as second:
            assert second.report(kb.store.connection) and not frozen.report(kb.store.connection)


@pytest.mark.parametrize(("patience", "stop"), [(1, signal.SIGSTOP), (1000, signal.SIGTERM)])
def test_the_guard_ends_a_process_that_can_run_no_python(patience, stop):
    deadlock = f"""
import ctypes, signal
from graphkb.ingest.jobs import guard
signal.signal(signal.SIGTERM, signal.default_int_handler)
guard.start({patience})
ctypes.PyDLL(None).system(b"echo stuck; exec cat")  # it keeps the GIL
"""
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    with subprocess.Popen([sys.executable, "-P", "-c", deadlock], text=True, **pipes) as process:
        process.stdout.readline()
        process.send_signal(stop)
        assert process.wait(120) == -signal.SIGKILL
        assert "stopped responding" in process.communicate()[1]


def test_a_worker_does_not_outlive_a_killed_server(kb, tmp_path):
    video = write_video(tmp_path / "long.mp4", [i / 25 for i in range(5000)], options={"preset": "ultrafast"})
    kb.submit(video, fps="all")
    environment = os.environ | {"GRAPHKB_MEDIA_ROOT": str(tmp_path)}
    with subprocess.Popen([*COMMAND, "serve", "--port", "0"], env=environment) as server:
        try:
            wait_until(lambda: any(job.frames_done for job in kb.jobs("running")))
            children = psutil.Process(server.pid).children(recursive=True)
        finally:
            server.kill()

    def is_gone(process):
        try:
            return process.status() == psutil.STATUS_ZOMBIE
        except psutil.NoSuchProcess:
            return True

    wait_until(lambda: all(map(is_gone, children)))
    assert [job.status.value for job in kb.jobs()] == ["queued"]
