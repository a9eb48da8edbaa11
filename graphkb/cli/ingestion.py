"""Commands that ingest video, and that look after its jobs."""

import os
import signal
import sys
import threading
from contextlib import redirect_stdout
from dataclasses import asdict
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer
from typer import Argument, Option

import graphkb
from graphkb.cli.output import AsCsv, AsJson, Id, note, progress_bar, show, show_rows
from graphkb.errors import InputError

if TYPE_CHECKING:
    from graphkb.api import KnowledgeBase
    from graphkb.records import Job, Run

app = typer.Typer()
jobs = typer.Typer(invoke_without_command=True)
Named = Annotated[list[str] | None, Argument(help="The ids of jobs, or of their videos.")]
NoWait = Annotated[bool, Option("--no-wait", help="Only queue, and leave the work to `graphkb worker`.")]


@app.command()
def ingest(
    paths: Annotated[list[Path], Argument(help="Videos, folders of videos, or folders of numbered images.")],
    id: Id = None,
    fps: Annotated[str | None, Option(help="Frames to sample each second, or 'all'. For a new video, 1.")] = None,
    join: Annotated[bool, Option("--join", help="Each folder's videos are the parts of one operation.")] = False,
    stills: Annotated[
        bool | None, Option("--stills/--no-stills", help="The images are unrelated: no tracks, no smoothing.")
    ] = None,
    image_rate: Annotated[float | None, Option(help="Image numbers a second, such as 25 for frame numbers.")] = None,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    min_score: Annotated[
        str | None, Option(help="One threshold for objects and actions, or 'own' for the model's.")
    ] = None,
    model: Annotated[
        str,
        Option("--model", "--detector", help="auto, a shipped model, a `graphkb train` folder or an ultralytics .pt."),
    ] = "auto",
    relations: Annotated[
        str | None, Option(help="The relation method, such as bgnn+tde. By default, the model's own.")
    ] = None,
    procedure: Annotated[
        str | None, Option(metavar="NAME|FILE", help="The kind of operation. By default the video's, or the model's.")
    ] = None,
    force: Annotated[
        bool, Option("--force", help="Redo stored videos, with their settings where none is given.")
    ] = False,
    ray: Annotated[str | None, Option(metavar="ADDRESS", help="Spread the videos over this Ray cluster.")] = None,
    no_wait: NoWait = False,
) -> None:
    """Turn video into scene graphs, and store them. Several files with one --id are the parts of one operation."""
    sampling = {"fps": fps, "stills": stills, "image_rate": image_rate, "join": join, "force": force}
    options: dict[str, Any] = sampling | {
        "device": device,
        "min_score": min_score,
        "model": model,
        "relations": relations,
        "procedure": procedure,
    }
    if no_wait and ray:
        raise InputError("--ray needs this command to stay and hand out the jobs, so it cannot go with --no-wait.")
    with graphkb.connect() as kb:
        if no_wait:
            return _show_states(kb.submit(paths, id, **options))
        _stop_cleanly()
        with progress_bar() as progress:
            finished = partial(_show_run, output=sys.stdout)
            with redirect_stdout(sys.stderr):  # Ray prints its warnings there
                kb.ingest(paths, id, ray=ray, progress=progress, finished=finished, **options)


@app.command()
def worker(
    until_empty: Annotated[bool, Option("--until-empty", help="Exit when no job waits.")] = False,
    is_supervised: Annotated[bool, Option("--while-stdin-is-open", hidden=True)] = False,
) -> None:
    """Run queued jobs, one at a time. Stopping it puts its job back in the queue."""
    _stop_cleanly()
    with graphkb.connect() as kb:
        try:
            if is_supervised:
                threading.Thread(target=_stop_when_stdin_closes, daemon=True).start()
            for job in kb.work(until_empty):
                _show_states([job])
        except KeyboardInterrupt:
            note("The worker has stopped.")


@jobs.callback()
def list_jobs(
    context: typer.Context,
    status: Annotated[str | None, Option(help="queued, running, done, partial, failed or cancelled.")] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """List ingestion jobs, the newest first; or cancel, retry or dismiss them."""
    if context.invoked_subcommand:
        return
    from graphkb.ingest.jobs.batch import file_names

    with graphkb.connect() as kb:
        found = [(job, file_names(kb.store, job)) for job in kb.jobs(status)]
    if as_json or as_csv:
        rows = [asdict(job) | {"status": job.status.value, "files": files} for job, files in found]
    else:
        rows = [_summary(job) | {"files": files, "note": _note(job)} for job, files in found]
    show_rows(rows, as_json=as_json, as_csv=as_csv)
    if not rows:
        note(f"There are no {status + ' ' if status else ''}jobs.")


@jobs.command()
def cancel(names: Named = None, every: Annotated[bool, Option("--all", help="Every open job.")] = False) -> None:
    """Stop queued or running jobs. Their videos' earlier runs stay."""
    with graphkb.connect() as kb:
        chosen = _chosen(kb, names, every, ("queued", "running"))
        kb.store.jobs.cancel([job.id for job in chosen])
        _show_states(kb.store.jobs.find([job.id for job in chosen]))


@jobs.command()
def retry(
    names: Named = None,
    every: Annotated[bool, Option("--all", help="Every failed or cancelled job.")] = False,
    replace: Annotated[bool, Option("--replace", help="Replace a run that was stored since the job was made.")] = False,
    no_wait: NoWait = False,
) -> None:
    """Run failed, cancelled or partial jobs again."""
    with graphkb.connect() as kb:
        queued, refusals = [], []
        for job in reversed(_chosen(kb, names, every, ("failed", "cancelled"))):
            try:
                queued.append(kb.retry(job.id, replace))
            except InputError as error:
                refusals.append(str(error))
        try:
            if no_wait:
                _show_states(queued)
            else:
                _stop_cleanly()
                with progress_bar() as progress:
                    kb.finish(queued, progress, _show_run)
        except InputError as error:
            refusals.append(str(error))
    if refusals:
        raise InputError("\n".join(refusals))


@jobs.command()
def dismiss(names: Named = None, every: Annotated[bool, Option("--all", help="Every ended job.")] = False) -> None:
    """Remove jobs that have ended from the list. Their videos' runs stay."""
    with graphkb.connect() as kb:
        for job in _chosen(kb, names, every, ("done", "partial", "failed", "cancelled")):
            kb.dismiss(job.id)
            show(f"{job.id}  {job.video}: dismissed")


def _chosen(kb: "KnowledgeBase", names: list[str] | None, every: bool, statuses: tuple[str, ...]) -> list["Job"]:
    """A video's id stands for its jobs with these statuses, or else for its newest."""
    from graphkb.records import video_key

    if every == bool(names):
        raise InputError("Name some jobs or videos, or pass --all.")
    stored = kb.jobs()
    fitting = [job for job in stored if job.status.value in statuses]
    if every and not fitting:
        note(f"No job is {' or '.join(statuses)}.")
    chosen = {job.id for job in fitting if every}
    for name in names or []:
        named = [job for job in stored if job.id == name or video_key(job.video) == video_key(name)]
        if not named:
            raise InputError(f"There is no job for '{name}'. `graphkb jobs` lists them.")
        chosen |= {job.id for job in [job for job in named if job in fitting] or named[:1]}
    return [job for job in stored if job.id in chosen]


def _stop_cleanly() -> None:
    """Treat SIGTERM as Ctrl-C, and let either end this process even if it is stuck."""
    from graphkb.ingest.jobs import guard

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    guard.start()


def _stop_when_stdin_closes() -> None:
    while os.read(0, 4096):
        pass
    os.kill(os.getpid(), signal.SIGTERM)


def _show_run(run: "Run", output: TextIO | None = None) -> None:
    show(f"{run.video}: {run.frames} frames", output)


def _show_states(listed: list["Job"]) -> None:
    for job in listed:
        show(f"{job.id}  {job.video}: {job.status.value}  {_note(job)}".rstrip())


def _summary(job: "Job") -> dict[str, str]:
    frames = f"{job.frames_done}/{job.frames_expected}" if job.frames_expected else str(job.frames_done or "")
    return {"id": job.id, "video": job.video, "status": job.status.value, "frames": frames}


def _note(job: "Job") -> str:
    from graphkb.times import format_time

    if job.seconds_left is not None:
        return f"{format_time(round(job.seconds_left))} left"
    if job.stopped_at is not None:
        return f"decoding stopped at {format_time(job.stopped_at)}"
    return job.error or ("stored already" if job.skipped else "")
