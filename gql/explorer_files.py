"""Serving the explorer's page, scripts and styles."""

import mimetypes
from pathlib import Path

from starlette.responses import FileResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles
from starlette.types import Scope

FOLDER = Path(__file__).with_name("explorer")
# The page may load only this server's files, may talk only to this server, and cannot turn text into markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {
    "Content-Security-Policy": _POLICY,
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-cache",  # so that an upgrade never mixes old and new scripts
}


class _Files(StaticFiles):
    async def get_response(self, path: str, scope: Scope) -> Response:
        response = await super().get_response(path, scope)
        response.headers.update(_HEADERS)
        return response


def explorer_routes() -> list[BaseRoute]:
    mimetypes.add_type("text/javascript", ".js")  # some systems say text/plain, which no browser runs as a module
    return [
        Route("/", lambda _: FileResponse(FOLDER / "index.html", headers=_HEADERS)),
        Mount("/explorer", _Files(directory=FOLDER)),
    ]
