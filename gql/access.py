"""Who may call the server."""

import secrets

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

_NO_TOKEN = (
    "Send the server's token as 'Authorization: Bearer TOKEN'. "
    "The account that started it can run: graphkb token --header | curl -H @- ..."
)


def _is_public(path: str) -> bool:
    """The explorer's own files, the printed link's way in, and the health check. None of them holds data."""
    return path in ("/", "/enter", "/healthz") or path.startswith("/explorer/")


def refusal(status: int, message: str) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"errors": [{"message": message}]}, status, headers)


class Access:
    """Data needs the token, and no other site's page may call. It is no cookie, which would go to every port."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        refused = self._check(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send)

    def _check(self, headers: Headers, path: str) -> JSONResponse | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        is_foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        # A picture embedded in another site's page is requested with no Origin.
        if is_foreign or (path != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")):
            return refusal(403, "Requests from another site's page are refused.")
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        has_token = scheme.lower() == "bearer" and secrets.compare_digest(
            offered.encode("latin-1"), self._token.encode()
        )
        return None if has_token or _is_public(path) else refusal(401, _NO_TOKEN)
