"""The web application: the explorer, GraphQL, frames' pictures and a health check."""

import asyncio
import json
import re
from typing import Any

from cross_web import HTTPException
from graphql import GraphQLError, parse
from starlette.applications import Starlette
from starlette.concurrency import run_in_threadpool
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from strawberry.asgi import GraphQL
from strawberry.http import GraphQLRequestData
from strawberry.types import ExecutionResult
from strawberry.types.graphql import OperationType
from strawberry.utils.operation import get_operation_type

from graphkb.api import KnowledgeBase
from graphkb.errors import InputError, NotFoundError, StoreError
from graphkb.gql.resolving.context import OVER_BUDGET, Context
from graphkb.gql.schema import for_clients, message_for_clients, schema
from graphkb.gql.web.access import Access, refusal
from graphkb.gql.web.changes import Changes
from graphkb.gql.web.credentials import Invitation
from graphkb.gql.web.explorer_files import explorer_routes
from graphkb.store.cypher import console
from graphkb.store.store import KEPT_CHANGING, READ_ATTEMPTS

LARGEST_BODY = 2**20
_NO_STORE = {"Cache-Control": "no-store"}


def _is_mutation(request: GraphQLRequestData) -> bool:
    return get_operation_type(parse(request.query or ""), request.operation_name) is OperationType.MUTATION


def _pixels(width: str) -> int | None:
    if width and not re.fullmatch(r"[0-9]{1,5}", width):
        raise InputError("`width` is a whole number of pixels.")
    return int(width) if width else None


def _failure(_: Request, error: Exception) -> Response:
    status = 404 if isinstance(error, NotFoundError) else 400 if isinstance(error, InputError) else 503
    return refusal(status, message_for_clients(error))


class _GraphQL(GraphQL):
    def __init__(self, kb: KnowledgeBase) -> None:
        # GraphiQL loads from a CDN, and a GET would put questions in logs.
        super().__init__(schema, graphql_ide=None, allow_queries_via_get=False, subscription_protocols=())
        self._kb = kb
        self._cypher_turns = asyncio.Semaphore(console.WORKERS)

    def decode_json(self, data: str | bytes) -> Any:
        try:
            return json.loads(data)
        except (RecursionError, ValueError) as error:
            raise HTTPException(400, "The body is not JSON, or is nested too deeply.") from error

    async def execute_single(self, **request: Any) -> ExecutionResult:  # type: ignore[override]
        """As Store.read does: run again if a run was replaced meanwhile, so that nobody sees part of one.

        A mutation runs once, whatever it read.
        """
        try:
            for _ in range(READ_ATTEMPTS):
                context = Context(self._kb, await run_in_threadpool(self._kb.store.snapshot), self._cypher_turns)
                request["context"] = context
                result = await super().execute_single(**request)
                if context.over_budget:
                    raise InputError(OVER_BUDGET)
                if await run_in_threadpool(context.snapshot.is_intact) or _is_mutation(request["request_data"]):
                    return ExecutionResult(result.data, for_clients(result.errors or []) or None)
            raise StoreError(KEPT_CHANGING)
        except (InputError, StoreError, RecursionError) as error:
            return ExecutionResult(None, [GraphQLError(message_for_clients(error))])


def create_app(kb: KnowledgeBase, token: str, invitation: Invitation | None = None) -> Starlette:
    async def enter(request: Request) -> Response:
        if invitation and invitation.accept(await request.body(), request.scope):
            return JSONResponse({"key": invitation.key}, headers=_NO_STORE)
        return refusal(403, "The link has been used, or belongs to another account or an earlier start.")

    def picture(request: Request) -> Response:
        video, time, source, width = (request.query_params.get(n, "") for n in ("video", "time", "overlay", "width"))
        image = kb.picture(video, time, overlay=bool(source), source=source or None, width=_pixels(width))
        return Response(image, media_type="image/jpeg", headers=_NO_STORE)

    def health(_: Request) -> Response:
        try:
            is_up = kb.store.connection.holds_store()
        except StoreError:
            is_up = False
        return JSONResponse({"status": "ok" if is_up else "unavailable"}, 200 if is_up else 503, _NO_STORE)

    routes = [
        *explorer_routes(),
        Route("/graphql", _GraphQL(kb)),
        Route("/picture", picture),
        Route("/changes", Changes(kb.store).since),
        Route("/enter", enter, methods=["POST"]),
        Route("/healthz", health),
    ]
    return Starlette(
        routes=routes,
        middleware=[Middleware(Access, token=token, invitation=invitation)],
        exception_handlers={InputError: _failure, StoreError: _failure},
        max_body_size=LARGEST_BODY,
    )
