"""Results on stdout, and progress on stderr."""

from __future__ import annotations

import json
import re
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated, Any, TextIO

import typer

if TYPE_CHECKING:
    from graphkb.qa.answer import Answer

AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
AsCsv = Annotated[bool, typer.Option("--csv", help="Print CSV.")]
Id = Annotated[str | None, typer.Option("--id", help="The video's id. By default, the file's stem.")]
Source = Annotated[str | None, typer.Option(help="Use this run: model, or a label set such as cholect50.")]


def note(text: str) -> None:
    print(_harmless(text), file=sys.stderr)


def show(text: str, output: TextIO | None = None) -> None:
    print(_harmless(text), file=output, flush=True)


def show_json(value: Any) -> None:
    print(json.dumps(value))


def show_rows(
    rows: Sequence[Mapping[str, Any]], columns: Sequence[str] | None = None, as_json: bool = False, as_csv: bool = False
) -> None:
    from graphkb import tables

    columns = columns or tables.columns_of(rows)
    if as_json:
        show_json(rows)
    elif as_csv:
        sys.stdout.write(tables.to_csv(rows, columns))
    elif columns:
        lines = [list(columns), *([_cell(row.get(column)) for column in columns] for row in rows)]
        widths = [min(60, max(map(len, cells))) for cells in zip(*lines, strict=True)]
        show("\n".join("  ".join(map(str.ljust, line, widths)).rstrip() for line in lines))


def show_answer(answer: Answer) -> None:
    show(answer.text or "none")
    if answer.status == "answered":
        origin = ", ".join(f"{count} {source}" for source, count in answer.sources.items()) or f"{answer.source}"
        if len(answer.source_seconds) > 1:
            origin += f" ({', '.join(f'{name} for {seconds:g} s' for name, seconds in answer.source_seconds.items())})"
        note(f"  Understood: {answer.understood}\n  From: {origin}, with confidence {answer.confidence:.2f}")
    for caveat in answer.caveats:
        note(f"  Note: {caveat}")


@contextmanager
def progress_bar() -> Iterator[Callable[[str, int, int], None]]:
    from rich import progress
    from rich.console import Console

    columns = (progress.BarColumn(), progress.MofNCompleteColumn(), progress.TimeRemainingColumn())
    name = progress.TextColumn("{task.description}", markup=False)
    console = Console(stderr=True)
    options = {"transient": True, "redirect_stdout": sys.stdout.isatty(), "disable": not console.is_terminal}
    with progress.Progress(name, *columns, console=console, refresh_per_second=4, **options) as bar:  # type: ignore[arg-type]
        task = bar.add_task("Starting", total=None)

        def advance(video: str, done: int, total: int) -> None:
            if done == 1:
                bar.reset(task)
            bar.update(task, description=video, completed=done, total=total)

        yield advance


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{round(value, 3):.10g}"
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)


def _harmless(text: str) -> str:
    """Stored text must not steer the terminal."""
    return re.sub(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]", "", text)
