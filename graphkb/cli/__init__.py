"""The command line. Commands import what they need when they run, so that --help is quick."""

import contextlib
import gc
import io
import logging
import os
import sys

import typer

from graphkb.cli import data, database, demo, ingestion, queries, training
from graphkb.errors import GraphKBError

app = typer.Typer(
    help="Scene graphs from laparoscopic video, stored in Neo4j.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for commands in (demo.app, ingestion.app, data.app, queries.app):
    app.add_typer(commands)
app.add_typer(ingestion.jobs, name="jobs")
app.add_typer(database.app, name="db")
app.add_typer(training.train, name="train")
app.add_typer(training.evaluate, name="eval")


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        print(self.format(record), file=sys.stderr)  # looked up each time: a progress bar replaces it


def main() -> None:
    gc.set_threshold(50_000)  # at the default of 700, collections take half of an export's time
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an id need not fit the terminal's encoding
    logger = logging.getLogger("graphkb")
    logger.addHandler(_Messages())
    logger.setLevel(logging.INFO)
    logger.propagate = False
    try:
        _run()
    except SystemExit as ending:
        attempts = sys.modules.get("graphkb.ingest.jobs.attempt")
        if attempts and attempts.any_given_up():
            with contextlib.suppress(OSError):
                if isinstance(ending.code, str):
                    print(ending.code, file=sys.stderr)
                sys.stdout.flush()
            os._exit(ending.code if isinstance(ending.code, int) else bool(ending.code))
        raise


def _run() -> None:
    try:
        app(prog_name="graphkb")
    except (GraphKBError, OSError) as error:
        if os.environ.get("GRAPHKB_TRACEBACK"):
            raise
        sys.exit(f"Error: {error}")
