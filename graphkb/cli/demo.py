"""graphkb demo: the main job, from a video to answers."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

import graphkb
from graphkb.cli.output import note, progress_bar, show

if TYPE_CHECKING:
    from graphkb.scene import SceneGraph

app = typer.Typer()


@app.command()
def demo(
    video: Annotated[Path | None, Argument(help="Leave it out for a drawn, synthetic operation.")] = None,
    output: Annotated[Path, Option("--output", "-o", help="The folder for the picture.")] = Path("graphkb-demo"),
) -> None:
    """Ingest a video, answer a few questions, save a picture and, on a terminal, serve."""
    from graphkb.files import file_name, make_folder, replacing
    from graphkb.records import MODEL
    from graphkb.times import format_time

    make_folder(output)
    video_id = None
    if video is None:
        from graphkb.ingest.media.demo_video import write_synthetic

        show("No video was given, so this is a drawn, synthetic operation. The models that read it are the real ones.")
        video_id, video = "synthetic", output / "synthetic.mp4"
        with replacing(video) as unfinished:
            write_synthetic(unfinished)
    with graphkb.connect() as kb:
        with progress_bar() as progress:
            run = kb.ingest(video, video_id, progress=progress)[0]
        show(f"Stored {run.frames} frames of {run.video}.\n")
        scene = max(kb.scenes(run.video, MODEL), key=_clarity)
        tools = sorted((scene.objects[edge.subject] for edge in scene.actions), key=lambda item: -item.score)
        names, at = list(dict.fromkeys(tool.name.replace("_", " ") for tool in tools)), f"at {format_time(scene.time)}"
        questions = [f"Which tools are present {at}?", f"Which anatomical structures are present {at}?"]
        questions += [f"What is the {name} doing {at}?" for name in names[:2]]
        questions += [f"What is acting on the {scene.objects[edge.object].name} {at}?" for edge in scene.actions[:1]]
        for name in names[:1]:
            questions += [f"When does the {name} first appear?", f"How long is the {name} in view?"]
        for question in questions:
            show(f"{question}\n    {kb.ask(question, run.video, source=MODEL).text}")
        picture = output / f"{file_name(run.video)}.png"
        with replacing(picture) as unfinished:
            unfinished.write_bytes(kb.picture(run.video, scene.time, source=MODEL, format="PNG"))
        show(f"\nThe frame {at}, with its boxes and actions: {picture.resolve()}")
    if sys.stdin.isatty() and sys.stdout.isatty():
        from graphkb.gql.server import serve

        serve("127.0.0.1", 8000, or_any_port=True)
    note("Neo4j stays up for the next command. `graphkb db stop` ends it.")


def _clarity(scene: "SceneGraph") -> float:
    """Sure instruments with sure actions count for a frame, and doubtful instruments count against it."""
    tools = sum(item.score - 0.5 for item in scene.objects if item.kind == "instrument")
    return tools + sum(edge.score * scene.objects[edge.subject].score for edge in scene.actions) / 2
