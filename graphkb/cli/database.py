"""graphkb db: the Neo4j server."""

import os

import typer

import graphkb
from graphkb.cli.output import AsJson, show, show_json
from graphkb.errors import InputError, StoreError

app = typer.Typer(help="Start, stop or inspect graphkb's own Neo4j.", no_args_is_help=True)


@app.command()
def start(as_json: AsJson = False) -> None:
    """Start it. Any command that needs it does this too."""
    graphkb.connect().close()
    status(as_json)


@app.command()
def stop(as_json: AsJson = False) -> None:
    """Stop it cleanly."""
    from graphkb.store.local import LocalServer

    if os.environ.get("NEO4J_URI"):
        raise InputError("NEO4J_URI names a server that graphkb does not manage. Unset it to stop graphkb's own.")
    was_running = LocalServer().stop()
    if as_json:
        status(as_json)
    else:
        show("Neo4j stopped." if was_running else "Neo4j was not running.")


@app.command()
def status(as_json: AsJson = False) -> None:
    """Say whether it runs, and how to connect to it."""
    from graphkb.store.connection import Address, Connection
    from graphkb.store.local import USERNAME, LocalServer

    state: dict[str, object]
    if address := Address.from_environment():
        state = {"running": True, "uri": address.uri, "username": address.username, "password_file": None}
        connection = Connection(address)
        try:
            connection.holds_store()
        except StoreError as error:
            state |= {"running": False, "error": str(error)}
        finally:
            connection.close()
    else:
        server = LocalServer()
        running = server.process() is not None
        state = {
            "running": running,
            "uri": server.uri,
            "username": USERNAME,
            "password_file": str(server.password_file),
        }
    if as_json:
        show_json(state)
    else:
        show("Neo4j is running." if state.pop("running") else "Neo4j is not running.")
        show("\n".join(f"  {name.replace('_', ' ')}: {value}" for name, value in state.items() if value))
