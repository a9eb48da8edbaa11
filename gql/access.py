"""Who may call the server."""

import ipaddress
import secrets
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send


def is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _is_public(path: str) -> bool:
    """The explorer's own files, which ask for the token, and the health check. None of them holds data."""
    return path in ("/", "/healthz") or path.startswith("/explorer/")


def refusal(status: int, message: str) -> JSONResponse:
    headers = {"WWW-Authenticate": "Bearer"} if status == 401 else None
    return JSONResponse({"errors": [{"message": message}]}, status, headers)


class Access:
    """Without a token, a request must name a loopback host, which stops DNS rebinding.

    With or without one, no other site's page may call.
    """

    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "websocket":
            await send({"type": "websocket.close"})
            return
        refused = self._check(Headers(scope=scope), scope["path"]) if scope["type"] == "http" else None
        await (refused or self._app)(scope, receive, send)

    def _check(self, headers: Headers, path: str) -> JSONResponse | None:
        host, origin = headers.get("host", "").lower(), headers.get("origin")
        try:
            is_local = "@" not in host and is_loopback(urlsplit(f"//{host}").hostname or "")
        except ValueError:
            is_local = False
        if not self._token and not is_local:
            return refusal(403, "This server answers only to localhost. Set GRAPHKB_TOKEN to serve under another name.")
        is_foreign = origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}")
        # A picture embedded in another site's page is requested with no Origin.
        if is_foreign or (path != "/" and headers.get("sec-fetch-site") in ("cross-site", "same-site")):
            return refusal(403, "Requests from another site's page are refused.")
        if self._token and not _is_public(path):
            scheme, _, offered = headers.get("authorization", "").partition(" ")
            if scheme.lower() != "bearer" or not secrets.compare_digest(
                offered.encode("latin-1"), self._token.encode()
            ):
                return refusal(401, "Send the server's token as 'Authorization: Bearer TOKEN'.")
        return None
