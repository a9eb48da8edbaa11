"""Commands that put data in, take it out, list it or remove it."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import graphkb
from graphkb.cli.output import AsCsv, AsJson, Source, note, progress_bar, show, show_json, show_rows

app = typer.Typer()
Id = Annotated[str | None, Option("--id", help="The video's id. By default, the file's stem.")]


@app.command()
def ingest(
    paths: Annotated[list[Path], Argument(help="Videos, folders of videos, or folders of numbered images.")],
    id: Id = None,
    fps: Annotated[str, Option(help="Frames to sample each second, or 'all'.")] = "1",
    stills: Annotated[bool, Option("--stills", help="The images are unrelated: no tracks, no smoothing.")] = False,
    image_rate: Annotated[float | None, Option(help="Image numbers a second, such as 25 for frame numbers.")] = None,
    device: Annotated[str, Option(help="auto, cpu or cuda.")] = "auto",
    min_score: Annotated[float | None, Option(help="Overrides every threshold, for objects and actions.")] = None,
    model: Annotated[str, Option(help="auto, fast, or a folder written by `graphkb train`.")] = "auto",
) -> None:
    """Turn video into scene graphs, and store them."""
    with graphkb.connect() as kb, progress_bar() as progress:
        kb.ingest(
            paths,
            id,
            fps=fps,
            stills=stills,
            image_rate=image_rate,
            device=device,
            min_score=min_score,
            model=model,
            progress=progress,
            finished=lambda run: show(f"{run.video}: {run.frames} frames"),
        )


@app.command("import")
def import_files(
    format: Annotated[
        str,
        Argument(
            help="cholect50, cholect45, cholec80-phases, ssg-vqa, visual-genome, vrd, scenes, metadata, media or store."
        ),
    ],
    path: Annotated[Path, Argument(help="A file, or a folder of them.")],
    id: Id = None,
    fps: Annotated[float | None, Option(help="The rate of the file's frame numbers, if not the format's own.")] = None,
    id_column: Annotated[str | None, Option(help="For metadata: the heading of the video ids.")] = None,
) -> None:
    """Import labels, phases, case metadata or a backup."""
    with graphkb.connect() as kb:
        result = kb.import_files(format, path, id, fps, id_column)
    counts = ", ".join(
        f"{count} {what.removesuffix('s') if count == 1 else what}" for what, count in result.counts.items()
    )
    more = f" and {len(result.videos) - 12} more" if len(result.videos) > 12 else ""
    show(f"Imported {counts or 'nothing'} for {', '.join(result.videos[:12]) or 'no video'}{more}.")


@app.command()
def export(
    format: Annotated[str, Argument(help="scenes, events, coco, ssg-vqa, pictures, or store (a backup).")],
    videos: Annotated[list[str] | None, Argument(help="By default, all of them.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A file or folder, in place of stdout.")] = None,
    source: Source = None,
) -> None:
    """Export scene graphs, events, boxes or the whole store."""
    with graphkb.connect() as kb:
        if output:
            kb.export(format, output, videos or [], source)
            note(f"Wrote {output}.")
        else:
            sys.stdout.writelines(kb.export_text(format, videos or [], source))


@app.command()
def videos(as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """List the stored videos."""
    from graphkb.times import format_time

    with graphkb.connect() as kb:
        stored = kb.videos()
    if as_json:
        run_fields = ("source", "frames", "seconds", "covers", "provenance")
        return show_json(
            [
                {
                    "id": video.id,
                    "duration": video.duration,
                    "runs": [{name: getattr(run, name) for name in run_fields} for run in video.runs],
                    "phases": len(video.phases),
                    "media": bool(video.parts),
                    "metadata": video.metadata,
                }
                for video in stored
            ]
        )
    rows = [
        {
            "id": video.id,
            "duration": video.duration if as_csv else format_time(video.duration),
            "runs": ", ".join(
                f"{run.source} ({run.frames} frames{', cut short' * ('stopped_at' in run.provenance)})"
                for run in video.runs
            ),
            "phases": len(video.phases),
            "media": "yes" if video.parts else "no",
            **{f"meta_{name}": value for name, value in video.metadata.items()},
        }
        for video in stored
    ]
    show_rows(rows, as_csv=as_csv)
    if not rows:
        note("The store is empty. Add a video with `graphkb ingest`, or labels with `graphkb import`.")


@app.command()
def delete(
    video: str, yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first, even on a terminal.")] = False
) -> None:
    """Remove a video and all that came from it. The media file stays."""
    if not yes and sys.stdin.isatty():
        typer.confirm(f"Delete {video}, with its labels, phases and metadata?", abort=True, err=True)
    with graphkb.connect() as kb:
        kb.delete(video)
    show(f"Deleted {video}.")
