"""Commands that put data in, take it out, list it or remove it."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

import graphkb
from graphkb.cli.output import AsCsv, AsJson, Id, Source, note, show, show_json, show_rows
from graphkb.errors import InputError

app = typer.Typer()


@app.command("import")
def import_files(
    format: Annotated[
        str,
        Argument(
            help="cholect50, cholect45, cholec80-phases, cholec80-tools, ssg-vqa, visual-genome, vrd, scenes, phases, "
            "events, metadata, out-of-body, media or store."
        ),
    ],
    path: Annotated[Path, Argument(help="A file, or a folder of them.")],
    id: Id = None,
    fps: Annotated[float | None, Option(help="The rate of the file's frame numbers, if not the format's own.")] = None,
    id_column: Annotated[str | None, Option(help="For a spreadsheet: the heading of the video ids.")] = None,
    replace: Annotated[
        bool,
        Option("--replace", help="Drop what is stored from this source, even where the file holds less or is older."),
    ] = False,
    keep_column: Annotated[
        list[str] | None, Option(help="For metadata: store this column, though it may identify a patient. Repeatable.")
    ] = None,
    before_ingest: Annotated[
        bool,
        Option("--before-ingest", help="For out-of-body, phases and events: accept any id that is not stored yet."),
    ] = False,
    procedure: Annotated[
        str | None, Option(metavar="NAME|FILE", help="The videos' procedure. By default, a stored video keeps its own.")
    ] = None,
    source: Annotated[
        str | None, Option(metavar="NAME", help="For scenes, phases and events: store the labels under this source.")
    ] = None,
    start: Annotated[
        str | None, Option("--from", metavar="TIME", help="For events: where the labelling began.")
    ] = None,
    end: Annotated[str | None, Option("--to", metavar="TIME", help="For events: where the labelling ended.")] = None,
) -> None:
    """Import labels, phases, events, case metadata, out-of-body time or a backup."""
    with graphkb.connect() as kb:
        result = kb.import_files(
            format,
            path,
            id,
            fps,
            id_column,
            replace,
            keep_columns=keep_column or (),
            before_ingest=before_ingest,
            procedure=procedure,
            source=source,
            start=start,
            end=end,
        )
    counts = ", ".join(
        f"{count} {what.removesuffix('s') if count == 1 else what}" for what, count in result.counts.items()
    )
    more = f" and {len(result.videos) - 12} more" if len(result.videos) > 12 else ""
    show(f"Imported {counts or 'nothing new'} for {', '.join(result.videos[:12]) or 'no video'}{more}.")


@app.command()
def export(
    format: Annotated[
        str, Argument(help="scenes, events, phases, out-of-body, coco, ssg-vqa, pictures, or store (a backup).")
    ],
    videos: Annotated[list[str] | None, Argument(help="By default, all of them.")] = None,
    output: Annotated[Path | None, Option("--output", "-o", help="A file or folder, in place of stdout.")] = None,
    source: Source = None,
) -> None:
    """Export scene graphs, events, phases, out-of-body time, boxes or the whole store."""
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
                    "procedure": video.procedure,
                    "duration": video.duration,
                    "runs": [{name: getattr(run, name) for name in run_fields} for run in video.runs],
                    "phases": len(video.phases),
                    "media": bool(video.parts),
                    "out_of_body": video.out_of_body,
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
            "procedure": video.procedure,
            **{f"meta_{name}": value for name, value in video.metadata.items()},
        }
        for video in stored
    ]
    show_rows(rows, as_csv=as_csv)
    if not rows:
        note("The store is empty. Add a video with `graphkb ingest`, or labels with `graphkb import`.")


@app.command()
def delete(
    video: Annotated[str | None, Argument()] = None,
    field: Annotated[str | None, Option(help="In place of a video: a metadata field, of every video.")] = None,
    yes: Annotated[bool, Option("--yes", "-y", help="Do not ask first, even on a terminal.")] = False,
) -> None:
    """Remove a video and all that came from it. The media file stays."""
    if (video is None) == (field is None):
        raise InputError("Name either a video, or a metadata field with --field.")
    what = f"the field {field} of every video" if field else f"{video}, with its labels, phases and metadata"
    if not yes and sys.stdin.isatty():
        typer.confirm(f"Delete {what}?", abort=True, err=True)
    with graphkb.connect() as kb:
        if video is None:
            kb.delete_field(field or "")
        else:
            kb.delete(video)
    show(f"Deleted {video or what}.")
