"""Serving the explorer's page, scripts and styles."""

import hashlib
from pathlib import Path
from string import Template

from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.routing import Route

from graphkb.gql.web.access import refusal

FOLDER = Path(__file__).parents[1] / "explorer"
_TYPES = {".js": "text/javascript", ".css": "text/css", ".json": "application/json", ".svg": "image/svg+xml"}
_SHARED_MODULES = ("core/", "parts/")
# The page may load only this server's files, may talk only to this server, and cannot turn text into markup.
_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'"
)
_HEADERS = {"Content-Security-Policy": _POLICY, "X-Content-Type-Options": "nosniff", "Referrer-Policy": "same-origin"}


def explorer_routes() -> list[Route]:
    """The files' addresses hold a hash of them all, so a browser keeps them, yet never mixes two versions."""
    files = _read_files()
    version = hashlib.sha256(b"".join(files.values())).hexdigest()[:12]
    # Without these hints, a browser finds the modules one level of imports at a time.
    shared = (name for name in files if name.startswith(_SHARED_MODULES))
    preloads = "".join(f'<link rel="modulepreload" href="explorer/{version}/{name}">' for name in shared)
    html = Template((FOLDER / "index.html").read_text("utf-8")).substitute(version=version, preloads=preloads)

    async def page(_: Request) -> Response:
        return HTMLResponse(html, headers=_HEADERS | {"Cache-Control": "no-cache"})

    async def file(request: Request) -> Response:
        name = request.path_params["name"]
        if name not in files:
            return refusal(404, "The explorer has no such file.")
        headers = _HEADERS | {"Cache-Control": "max-age=31536000, immutable"}
        return Response(files[name], media_type=_TYPES[Path(name).suffix], headers=headers)

    return [Route("/", page), Route(f"/explorer/{version}/{{name:path}}", file)]


def _read_files() -> dict[str, bytes]:
    """By their path in the folder. The style sheets become one, with the general ones first."""
    paths = sorted(path for path in FOLDER.rglob("*") if path.suffix in _TYPES)
    files = {path.relative_to(FOLDER).as_posix(): path.read_bytes() for path in paths}
    sheets = sorted((name for name in files if name.endswith(".css")), key=lambda name: name.count("/"))
    files["styles/all.css"] = b"\n".join(files.pop(name) for name in sheets)
    return files
