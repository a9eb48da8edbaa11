"""Running the web application."""

import contextlib
import gc
import ipaddress
import logging
import os
import signal
import socket
from itertools import pairwise

import uvicorn

from graphkb import paths
from graphkb.analysis import Activity, Cohort, Fact
from graphkb.api import KnowledgeBase
from graphkb.errors import InputError
from graphkb.gql.roots.jobs import runs_worker
from graphkb.gql.web.app import create_app
from graphkb.gql.web.credentials import Invitation, server_token
from graphkb.ingest.jobs.supervisor import supervising

log = logging.getLogger(__name__)


def serve(host: str, port: int, or_any_port: bool = False) -> None:
    if not _is_loopback(host) and not os.environ.get("GRAPHKB_TOKEN"):
        raise InputError(f"Serving on '{host}' needs a token of your own. Set GRAPHKB_TOKEN to a long random text.")
    token = server_token()
    invitation = Invitation(token) if _is_loopback(host) else None
    if (root := paths.media_root()) and not root.is_dir():
        raise InputError(f"The media root, {root}, is not a folder.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises it again, and the worker must stop
    if signal.getsignal(signal.SIGHUP) != signal.SIG_IGN:  # as it is under nohup
        signal.signal(signal.SIGHUP, _hang_up)
    with _bind(host, port, or_any_port) as listener, KnowledgeBase() as kb:
        _warm(kb)
        gc.freeze()  # full collections over the libraries' objects would be the slowest requests
        address = f"[{host}]" if ":" in host else host
        url = f"http://{address}:{listener.getsockname()[1]}"
        link = f"{url}/#enter={invitation.code}" if invitation else f"{url}/"
        log.info("The explorer is at %s and GraphQL at %s/graphql. Ctrl-C stops them.", link, url)
        log.info("Programs and other browsers need the token that `graphkb token` prints.")
        config = uvicorn.Config(create_app(kb, token, invitation), log_level="warning", ws="none", proxy_headers=False)
        worker = supervising(kb.store) if runs_worker() else contextlib.nullcontext()
        with contextlib.suppress(KeyboardInterrupt), worker:
            uvicorn.Server(config).run([listener])


def _is_loopback(host: str) -> bool:
    try:
        return host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


def _hang_up(*_: object) -> None:
    """The terminal has closed. Its shell and the kernel both say so, and the second must not cut the stopping short."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    signal.raise_signal(signal.SIGTERM)


def _bind(host: str, port: int, or_any_port: bool) -> socket.socket:
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        if or_any_port:
            return _bind(host, 0, False)
        raise InputError(f"Cannot listen on {host}, port {port}: {error.strerror}. Try another --port.") from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)  # asyncio does not, on a socket made this way
    return listener


def _warm(kb: KnowledgeBase) -> None:
    """Neo4j plans a query at its first run, which takes a hundred times as long as the later ones."""
    video = next((video for video in kb.videos() if video.current), None)
    if video and (run := video.current):
        kb.ask("Describe this frame.", video.id, run.spans[0][0])
        cohort = Cohort([video.id])
        kb.statistics(Activity(), cohort=cohort)
        for name, other in pairwise(run.names[:2]):
            kb.search([Fact(name, "left_of", other)], 1, cohort=cohort)
        kb.store.read(lambda snapshot: (snapshot.frames([run], 1), snapshot.events([run], 1)))
