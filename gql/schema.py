"""The schema, with its limits. `python -m graphkb.gql.schema` prints the SDL."""

import logging
from functools import partial
from typing import Any

import strawberry
from graphql import GraphQLError
from strawberry import extensions
from strawberry.tools import merge_types
from strawberry.types import get_object_definition

from graphkb.errors import InputError, StoreError
from graphkb.gql.roots.jobs import JobQuery, Mutation
from graphkb.gql.roots.query import Query
from graphkb.gql.roots.timeline import TimelineQuery
from graphkb.store.jobs import WouldReplace

log = logging.getLogger(__name__)
MOST_DEPTH, MOST_ALIASES, MOST_TOKENS = 10, 30, 2000
_MOST_ERRORS = 20
# Made once: the validation cache is keyed by the rules' identity.
_RULES = [
    *extensions.QueryDepthLimiter(MOST_DEPTH).validation_rules,
    *extensions.MaxAliasesLimiter(MOST_ALIASES).validation_rules,
]


class _Schema(strawberry.Schema):
    def process_errors(self, errors: list[GraphQLError], execution_context: Any = None) -> None:
        """Logs nothing: a query can name a patient, and `for_clients` logs what is unexpected."""


schema = _Schema(
    merge_types(
        "Query", (JobQuery, TimelineQuery, Query), description=get_object_definition(Query, strict=True).description
    ),
    Mutation,
    extensions=[
        partial(extensions.MaxTokensLimiter, MOST_TOKENS),
        partial(extensions.AddValidationRules, _RULES),
        extensions.ParserCache,
        extensions.ValidationCache,
    ],
)


def message_for_clients(error: BaseException) -> str:
    """Only a mistake in the request is described. Any other message may hold a path or an address."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, RecursionError):
        return "The request is nested too deeply."
    log.error("%s", error, exc_info=None if isinstance(error, StoreError) else error)
    cause = "The store is unavailable or busy" if isinstance(error, StoreError) else "Something went wrong"
    return f"{cause}. The server's log has the details."


def for_clients(errors: list[GraphQLError]) -> list[GraphQLError]:
    shown = []
    for error in errors[:_MOST_ERRORS]:
        cause = error.original_error
        # An error with no path is about the request itself, such as a variable of the wrong type.
        is_plain = (
            cause is None or isinstance(cause, GraphQLError) or not (error.path or isinstance(cause, RecursionError))
        )
        message = error.message if is_plain or cause is None else message_for_clients(cause)
        code = {"code": "WOULD_REPLACE"} if isinstance(cause, WouldReplace) else None
        shown.append(GraphQLError(message, error.nodes, error.source, error.positions, error.path, extensions=code))
    return shown


if __name__ == "__main__":
    print(schema.as_str())
