"""The server's token, and the link that hands it to its owner's browser."""

import os
import secrets
from pathlib import Path

from filelock import FileLock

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
    """The code in the printed link. A link ends up in logs, histories and command lines, so the token is not in it."""

    def __init__(self) -> None:
        self.code = secrets.token_hex(16)
        self._is_used = False

    def accept(self, code: bytes, client_port: int, server_port: int) -> bool:
        """True once, and never for another account that has seen the link."""
        if self._is_used or not secrets.compare_digest(code, self.code.encode()):
            return False
        self._is_used = _may_be_owner(client_port, server_port)
        return self._is_used


def _may_be_owner(client_port: int, server_port: int) -> bool:
    """Linux tells whose socket is calling. That alone admits nobody: the owner's port forward calls for anyone."""
    tables = [table for table in _SOCKET_TABLES if table.exists()]
    rows = (line.split() for table in tables for line in table.read_text().splitlines()[1:])
    ports = (f"{client_port:04X}", f"{server_port:04X}")
    # A socket that has been closed has no inode, and is listed as root's.
    accounts = {int(row[7]) for row in rows if (row[1][-4:], row[2][-4:]) == ports and row[9] != "0"}
    return not tables or (bool(accounts) and accounts <= {os.getuid(), 0})
