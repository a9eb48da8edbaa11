"""The --hold-out option of the training commands."""

from typing import Annotated, Any

from typer import Option
from typer.core import TyperCommand

_OPTION = "--hold-out"
HoldOut = Annotated[
    list[str] | None,
    Option(_OPTION, metavar="OPERATION...", help="Use no picture or label of these: 01 05, VID01 or names of yours."),
]


class HoldingOut(TyperCommand):
    """Lets --hold-out take every word up to the next option, which an option otherwise cannot."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        spelt, option = list[str](), ""
        for word in args:
            if word.startswith("-"):
                option = word.partition("=")[0]
            elif option == _OPTION and spelt[-1] != _OPTION:
                spelt.append(_OPTION)
            spelt.append(word)
        return super().parse_args(ctx, spelt)
