"""Running a user's Cypher so that it can only read the graph.

Community Neo4j has no roles, and no one check is enough, so a query must pass all of them.
"""

import contextlib
import json
import math
import re
import sys
from collections.abc import Iterable
from typing import Any

import neo4j
from neo4j.graph import Node, Path, Relationship

from graphkb.errors import GraphKBError, InputError, StoreError
from graphkb.store.connection import Address, Connection

MOST_BYTES = 32 * 2**20
_PROCEDURES = (
    *("db.labels", "db.relationshipTypes", "db.propertyKeys"),
    *("db.schema.visualization", "db.schema.nodeTypeProperties", "db.schema.relTypeProperties"),
)
# Neo4j calls these reads, but they open files, show other users' work or end it.
_FORBIDDEN_OPERATORS = re.compile(r"LoadCSV|Show(?!Indexes|Constraints)|Terminate|Transaction|Administration")
_POSITION = re.compile(r" \(line (\d+), column (\d+) \(offset: \d+\)\)")


def run_read_only(
    connection: Connection, query: str, parameters: dict[str, Any], limit: int, timeout: float
) -> dict[str, Any]:
    with connection.session(neo4j.READ_ACCESS, fetch_size=min(limit + 1, 2000)) as session:
        transaction = session.begin_transaction(timeout=timeout)
        try:
            check_functions(query, transaction.run("SHOW USER DEFINED FUNCTIONS YIELD name").value())
            _check_plan(transaction.run(f"EXPLAIN\n{query}", parameters).consume())
            result = transaction.run(query, parameters)
            rows: list[dict[str, Any]] = []
            size, truncated = 0, False
            for record in result:
                row = {column: _plain(value) for column, value in record.items()}
                size += len(json.dumps(row))
                if truncated := len(rows) == limit or size > MOST_BYTES:
                    break
                rows.append(row)
            columns = list(result.keys())
            if not rows and not truncated and (plan := result.consume().plan):  # the query began with EXPLAIN
                steps = _steps(plan)
                columns, rows, truncated = list(steps[0]), steps[:limit], len(steps) > limit
            return {"columns": columns, "rows": rows, "truncated": truncated}
        except neo4j.exceptions.DatabaseUnavailable:
            raise
        except neo4j.exceptions.Neo4jError as error:
            raise InputError(_explain(error, timeout)) from error
        finally:
            with contextlib.suppress(neo4j.exceptions.Neo4jError):
                transaction.rollback()


def check_functions(query: str, added: Iterable[str]) -> None:
    """A plug-in's function shows in no operator. However it is quoted or spaced, its words are in the text."""
    text = re.sub(r"\\u+([0-9a-fA-F]{4})", lambda match: chr(int(match[1], 16)), query)
    words = set(re.findall(r"\w+", text.lower()))
    for name in added:
        if words.issuperset(re.findall(r"\w+", name.lower())):
            raise InputError(f"Only built-in functions are allowed here, and {name} is not one.")


def _check_plan(summary: neo4j.ResultSummary) -> None:
    if summary.query_type != "r" or not summary.plan:
        raise InputError("Cypher is read-only here: writes and administration commands are refused.")
    for step in _steps(summary.plan):
        name = step["operator"]
        if name == "ProcedureCall":
            procedure = step["details"].partition("(")[0]
            if procedure not in _PROCEDURES:
                raise InputError(f"Cypher is read-only here: the allowed procedures are {', '.join(_PROCEDURES)}.")
        elif _FORBIDDEN_OPERATORS.search(name):
            raise InputError(f"Cypher is read-only here, and reads only the graph: {name} is refused.")


def _steps(plan: dict[str, Any], feeds: int | None = None) -> list[dict[str, Any]]:
    """A row for each operator, from the result down. feeds: the step that takes its rows."""
    arguments = plan["args"]
    step = {
        "step": arguments.get("Id"),
        "feeds": feeds,
        "operator": plan["operatorType"].partition("@")[0],
        "details": arguments.get("Details", ""),
        "estimated_rows": _plain(round(arguments.get("EstimatedRows", 0), 0)),
    }
    return [step, *(below for child in plan.get("children", []) for below in _steps(child, step["step"]))]


def too_slow(timeout: float) -> str:
    return f"The query passed its time limit of {timeout:g} s."


TOO_LARGE = "The query passed its memory limit. Return less, or aggregate."


def _explain(error: neo4j.exceptions.Neo4jError, timeout: float) -> str:
    code, message = error.code or "", error.message or ""
    if "TimedOut" in code:
        return too_slow(timeout)
    if "Memory" in code or "heap space" in message:
        return TOO_LARGE
    if "AccessMode" in code or "Forbidden" in code:
        return "Cypher is read-only here: writes and administration commands are refused."
    if found := _POSITION.search(message):  # its first line is the EXPLAIN that was put in front
        return f"{message[: found.start()][:2000]} (line {max(1, int(found[1]) - 1)}, column {found[2]})"
    return message[:2000]


def _plain(value: Any) -> Any:
    """A driver value as JSON."""
    match value:
        case None | bool() | int() | str():
            return value
        case float():
            return value if math.isfinite(value) else str(value)
        case Node():
            return {"id": value.element_id, "labels": sorted(value.labels), "properties": _plain(dict(value))}
        case Relationship():
            start, end = (node.element_id if node is not None else None for node in value.nodes)
            return {"type": value.type, "start": start, "end": end, "properties": _plain(dict(value))}
        case Path():
            return {"nodes": _plain(list(value.nodes)), "relationships": _plain(list(value.relationships))}
        case dict():
            return {key: _plain(item) for key, item in value.items()}
        case list():
            return [_plain(item) for item in value]
    return value.iso_format() if hasattr(value, "iso_format") else str(value)


def _answer(connection: Connection, bookmarks: list[str], **request: Any) -> dict[str, Any]:
    connection.follow(bookmarks)
    try:
        return run_read_only(connection, **request)
    except StoreError:  # such as from a cluster's member that is restarting
        return run_read_only(connection, **request)


def _serve() -> None:
    """The worker process: an address on the first line, then a request and a reply on each."""
    connection = Connection(Address(**json.loads(sys.stdin.readline())))
    for line in sys.stdin:
        try:
            reply = _answer(connection, **json.loads(line))
        except GraphKBError as error:
            reply = {"error" if isinstance(error, InputError) else "store_error": str(error)}
        except (OverflowError, RecursionError, ValueError) as error:
            reply = {"error": f"A value is out of range or nested too deeply: {error}"}
        print(json.dumps(reply), flush=True)
    connection.close()


if __name__ == "__main__":
    _serve()
