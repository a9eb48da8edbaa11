"""Commands that ask."""

from __future__ import annotations

import json
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import graphkb
from graphkb.cli.output import AsCsv, AsJson, Source, note, show, show_answer, show_json, show_rows
from graphkb.errors import GraphKBError, InputError

if TYPE_CHECKING:
    from collections.abc import Callable

app = typer.Typer()


@app.command()
def ask(
    question: str,
    video: Annotated[str | None, Option(help="The video that it is about.")] = None,
    at: Annotated[str | None, Option(help="The frame's time: seconds, mm:ss or hh:mm:ss.")] = None,
    engine: Annotated[str, Option(help="auto, template, or gnn for the learned path.")] = "auto",
    source: Source = None,
    wording: Annotated[str, Option(help="english, or ssg-vqa for a question from that data set.")] = "english",
    procedure: Annotated[str | None, Option(help="For a cohort of several procedures: which, or 'all'.")] = None,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Answer a question about a frame, an operation or the cohort."""
    with graphkb.connect() as kb:
        answer = kb.ask(question, video, at, engine, source, wording, procedure)
    if as_json:
        show_json(answer.to_dict())
    elif not as_csv:
        show_answer(answer)
    elif answer.reason:
        raise InputError(answer.reason)
    else:
        sys.stdout.write(answer.to_csv())
        for caveat in answer.caveats:
            note(f"Note: {caveat}")


@app.command()
def templates(as_json: AsJson = False, as_csv: AsCsv = False) -> None:
    """List the questions that can be asked."""
    from graphkb.qa.language.templates import templates as listed

    rows = [{"id": template.id, "scope": template.scope, "wording": template.sentences[0]} for template in listed()]
    show_rows(rows, as_json=as_json, as_csv=as_csv)


@app.command()
def cypher(
    query: Annotated[str | None, Argument(help="Leave it out for a prompt, or to read queries from stdin.")] = None,
    param: Annotated[list[str] | None, Option("--param", "-p", help="NAME=VALUE, where VALUE is JSON or text.")] = None,
    limit: Annotated[int, Option(help="The most rows to return.")] = 10_000,
    timeout: Annotated[float, Option(help="Seconds.")] = 30,
    as_json: AsJson = False,
    as_csv: AsCsv = False,
) -> None:
    """Run read-only Cypher."""
    parameters = dict(map(_parameter, param or []))
    with graphkb.connect() as kb:

        def run(text: str) -> None:
            result = kb.cypher(text, parameters, limit, timeout)
            if as_json:
                show_json({"rows": result.rows, "truncated": result.truncated})
            else:
                show_rows(result.rows, result.columns, as_csv=as_csv)
            if result.truncated:
                note(f"The result was cut (truncated) after {len(result.rows)} rows. See --limit.")

        if query is None:
            _prompt(run)
        else:
            run(query)


@app.command()
def questions(
    videos: Annotated[list[str] | None, Argument(help="By default, all of them.")] = None,
    output: Annotated[Path, Option("--output", "-o", help="A new or empty folder.")] = Path("questions"),
    source: Source = None,
    seed: int = 0,
    per_frame: Annotated[int, Option(help="The most questions about one frame.")] = 39,
    frames: Annotated[int | None, Option(help="The most frames from one video, spread evenly over its phases.")] = None,
) -> None:
    """Generate a balanced question data set from stored graphs."""
    from graphkb.qa.generation.dataset import PAPER

    with graphkb.connect() as kb:
        summary = kb.questions(output, videos or [], source=source, seed=seed, per_frame=per_frame, frames=frames)
    operations = ", ".join(f"{len(names)} {split}" for split, names in summary.splits.items())
    show(f"Wrote {summary.questions} questions about {summary.scenes} scenes to {output}. Operations: {operations}.")
    rows = [
        {"figure": name, "here": round(value, 1), "SSG-VQA": PAPER[name]} for name, value in summary.figures.items()
    ]
    rows.append({"figure": "different answers", "here": len(summary.answers), "SSG-VQA": 51})
    show_rows(rows + [{"figure": f"{family} questions", "here": n} for family, n in sorted(summary.families.items())])


@app.command()
def serve(
    host: Annotated[str, Option(help="Any address but loopback needs GRAPHKB_TOKEN to be set.")] = "127.0.0.1",
    port: Annotated[int, Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
) -> None:
    """Serve the explorer at / and GraphQL at /graphql."""
    from graphkb.gql.server import serve

    serve(host, port)


@app.command()
def token(
    header: Annotated[bool, Option("--header", help="As an HTTP header, to pipe into `curl -H @-`.")] = False,
) -> None:
    """Print the token that the server asks for."""
    from graphkb.gql.web.credentials import server_token

    print(f"Authorization: Bearer {server_token()}" if header else server_token())


def _parameter(text: str) -> tuple[str, Any]:
    name, equals, value = text.partition("=")
    if not equals:
        raise InputError(f"A parameter is NAME=VALUE, not '{text}'.")
    try:
        return name, json.loads(value)
    except json.JSONDecodeError:
        return name, value


def _prompt(run: Callable[[str], None]) -> None:
    """A query ends with a semicolon at the end of a line, or with the input. An error does not end the rest."""
    interactive, lines, failed = sys.stdin.isatty(), list[str](), False
    if interactive:
        import readline  # noqa: F401 (gives input() history and editing)

        note("End a query with a semicolon. Ctrl-D or 'exit' leaves.")
    while True:
        try:
            line: str | None = input(("   ...> " if lines else "cypher> ") if interactive else "")
        except EOFError:
            line = None
        if line and not lines and line.strip(" :;").lower() in ("exit", "quit"):
            line = None
        if line and line.strip():
            lines.append(line)
        if lines and (line is None or line.rstrip().endswith(";")):
            try:
                run("\n".join(lines))
            except GraphKBError as error:
                note(f"Error: {error}")
                failed = not interactive
            lines.clear()
        if line is None:
            raise typer.Exit(int(failed))
