"""The server's token, and the link that lets its owner's browser in."""

import hmac
import os
import secrets
from pathlib import Path

from filelock import FileLock
from starlette.types import Scope

from graphkb import paths
from graphkb.errors import InputError

_SHORTEST_TOKEN = 16
_SOCKET_TABLES = (Path("/proc/net/tcp"), Path("/proc/net/tcp6"))


def server_token() -> str:
    """GRAPHKB_TOKEN, or else the one in the home, which is made at first use and lasts across restarts."""
    file = paths.home() / "token"
    chosen = os.environ.get("GRAPHKB_TOKEN")
    token = chosen or _kept_token(file)
    if len(token) < _SHORTEST_TOKEN:
        raise InputError(f"{'GRAPHKB_TOKEN' if chosen else file} must have at least {_SHORTEST_TOKEN} characters.")
    return token


def _kept_token(file: Path) -> str:
    file.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with FileLock(file.with_suffix(".lock")):
        file.touch(mode=0o600)
        if file.stat().st_mode & 0o077:
            raise InputError(f"Other accounts have access to {file}. Delete it, and graphkb makes a new token.")
        if not file.stat().st_size:
            file.write_text(secrets.token_hex(24))
        return file.read_text().strip()


class Invitation:
    """The printed link's code, and the key that a browser gets for it.

    Neither is the token, and neither works for another account: a link ends up in logs and command lines, and an open
    tab sends its key to whoever takes the port after this server.
    """

    def __init__(self, token: str) -> None:
        self.code = secrets.token_hex(16)
        self.key = hmac.new(token.encode(), b"browser", "sha256").hexdigest()
        self._is_used = False
        self._connections: dict[int, object] = {}

    def accept(self, code: bytes, scope: Scope) -> bool:
        """True once."""
        if self._is_used or not secrets.compare_digest(code, self.code.encode()):
            return False
        self._is_used = self._is_owners(scope)
        return self._is_used

    def admits(self, key: bytes, scope: Scope) -> bool:
        return secrets.compare_digest(key, self.key.encode()) and self._is_owners(scope)

    def _is_owners(self, scope: Scope) -> bool:
        client = scope["client"]  # one object for each connection, whereas its port may pass to another account
        if self._connections.get(client[1]) is not client:
            if not _may_be_owner(client[1], scope["server"][1]):
                return False
            self._connections[client[1]] = client
        return True


def _may_be_owner(client_port: int, server_port: int) -> bool:
    """Linux tells whose socket is calling. That alone admits nobody: the owner's port forward calls for anyone."""
    tables = [table for table in _SOCKET_TABLES if table.exists()]
    rows = (line.split() for table in tables for line in table.read_text().splitlines()[1:])
    ports = (f"{client_port:04X}", f"{server_port:04X}")
    # A socket that has been closed has no inode, and is listed as root's.
    accounts = {int(row[7]) for row in rows if (row[1][-4:], row[2][-4:]) == ports and row[9] != "0"}
    return not tables or (bool(accounts) and accounts <= {os.getuid(), 0})
