"""Who may call the server."""

import secrets

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from graphkb.gql.web.credentials import Invitation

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

    def __init__(self, app: ASGIApp, token: str, invitation: Invitation | None) -> None:
        self._app, self._token, self._invitation = app, token, invitation

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        refused = self._check(scope) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send)

    def _check(self, scope: Scope) -> JSONResponse | None:
        headers, path = Headers(scope=scope), scope["path"]
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        is_foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        # A picture embedded in another site's page is requested with no Origin.
        if is_foreign or (path != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")):
            return refusal(403, "Requests from another site's page are refused.")
        scheme, _, offered = headers.get("authorization", "").partition(" ")
        if _is_public(path) or (scheme.lower() == "bearer" and self._admits(offered.encode("latin-1"), scope)):
            return None
        return refusal(401, _NO_TOKEN)

    def _admits(self, offered: bytes, scope: Scope) -> bool:
        is_token = secrets.compare_digest(offered, self._token.encode())
        return is_token or bool(self._invitation and self._invitation.admits(offered, scope))
