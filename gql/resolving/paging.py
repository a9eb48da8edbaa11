"""Cursor pages."""

import base64
import json
from collections.abc import Callable, Sequence
from typing import Annotated, Any, Generic, TypeVar

import strawberry

from graphkb.errors import InputError

LARGEST_PAGE = 1000
Node = TypeVar("Node")
First = Annotated[int, strawberry.argument(description=f"The page's size, at most {LARGEST_PAGE}.")]
After = Annotated[str | None, strawberry.argument(description="The previous page's `endCursor`.")]


@strawberry.type(description="Where a page ends.")
class PageInfo:
    has_next_page: bool = strawberry.field(description="Whether there is more.")
    end_cursor: str | None = strawberry.field(description="Pass this as `after` for the next page.")


@strawberry.type(description="One page of a list.")
class Page(Generic[Node]):
    nodes: list[Node] = strawberry.field(description="The items on this page.")
    page_info: PageInfo = strawberry.field(description="How to get the next page.")


def check_size(first: int) -> None:
    if not 1 <= first <= LARGEST_PAGE:
        raise InputError(f"`first` must be from 1 to {LARGEST_PAGE}.")


def read_cursor(cursor: str, *kinds: type) -> list[Any]:
    try:
        values = json.loads(base64.urlsafe_b64decode(cursor[:2000]))
        if [type(value) for value in values] == list(kinds) and all(
            isinstance(v, str) or 0 <= v < 2**31 for v in values
        ):
            return values
    except (ValueError, TypeError, RecursionError):
        pass
    raise InputError("`after` is not a cursor of this list.")


def page_info(items: Sequence[Node], first: int, position: Callable[[Node], list[Any]]) -> PageInfo:
    """items holds one more than the page when there is a next page."""
    last = items[:first][-1:]
    cursor = base64.urlsafe_b64encode(json.dumps(position(last[0])).encode()).decode() if last else None
    return PageInfo(has_next_page=len(items) > first, end_cursor=cursor)


def page(items: Sequence[Node], first: int, position: Callable[[Node], list[Any]]) -> Page[Node]:
    return Page(nodes=list(items[:first]), page_info=page_info(items, first, position))
