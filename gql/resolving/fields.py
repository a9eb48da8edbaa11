"""Short spellings for described fields and arguments."""

from typing import Annotated, Any

import strawberry


def about(description: str, **options: Any) -> Any:
    return strawberry.field(description=description, **options)


def argument(description: str) -> Any:
    return strawberry.argument(description=description)


Source = Annotated[
    str | None,
    argument("One source: `model`, or a label set such as `cholect50`. None, or a name with `+`, resolves them all."),
]
Time = Annotated[float, argument("Seconds from the first frame.")]
MinScore = Annotated[
    float, argument("From 0 to 1. Leave out what scores less. Labels score 1; an event has its frames' mean.")
]
