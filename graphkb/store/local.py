"""The Neo4j Community server that graphkb runs for itself, under GRAPHKB_HOME."""

import contextlib
import logging
import os
import re
import secrets
import shutil
import socket
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import psutil
from filelock import FileLock

from graphkb import paths
from graphkb.errors import StoreError, StoreUnreachable
from graphkb.files import replacing
from graphkb.store import full_disk

log = logging.getLogger(__name__)
USERNAME = "neo4j"
_MEBIBYTE = 2**20
_START_ATTEMPTS = 3
_SLOW_START, _SLOWEST_STOP = 25, 120
_SETTINGS = """\
# Rewritten by graphkb at every start.
dbms.usage_report.enabled=false
client.allow_telemetry=false
server.http.enabled=false
server.bolt.listen_address=127.0.0.1:{port}
server.bolt.advertised_address=127.0.0.1:{port}
server.directories.import=import
dbms.security.allow_csv_import_from_file_urls=false
internal.dbms.cypher_ip_blocklist=0.0.0.0/0,::/0
db.transaction.timeout=120s
db.transaction.monitor.check.interval=500ms
db.memory.transaction.max={transaction}m
db.tx_log.preallocate=false
db.tx_log.rotation.retention_policy=keep_none
db.checkpoint.interval.time=1m
server.memory.pagecache.size={page_cache}m
"""


class DiskFull(StoreUnreachable):
    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.folder = folder

    def __str__(self) -> str:
        return full_disk.advice(self.folder)


class Failure(NamedTuple):
    """Why the server, which still runs, has stopped serving its database."""

    message: str
    had_opened: bool


class LocalServer:
    def __init__(self, home: Path | None = None) -> None:
        self.folder = (home or paths.home()) / "neo4j"
        self.password_file = self.folder / "password"
        self._settings = self.folder / "conf/neo4j.conf"
        self._pid_file = self.folder / "pid"  # written once the server listens
        self._output = self.folder / "console.log"
        self._marker = f"--home-dir={self.folder}"

    @property
    def port(self) -> int | None:
        with contextlib.suppress(FileNotFoundError):
            if match := re.search(r"listen_address=[\d.]+:(\d+)", self._settings.read_text()):
                return int(match[1])
        return None

    @property
    def uri(self) -> str | None:
        return f"bolt://127.0.0.1:{self.port}" if self.port else None

    def process(self) -> psutil.Process | None:
        """The running server. A pid file can be stale or missing, so the command line decides."""
        return self._recorded_process() or next(filter(self._is_ours, psutil.process_iter()), None)

    def start(self) -> None:
        """Return once the server listens, starting it if no other command has."""
        if self._recorded_process() and self.password_file.exists():
            return
        with self._lock():
            self._start()

    def recover(self, ask: Callable[[], Failure | None], has_restarted: bool) -> None:
        """Start a failed server afresh, or say why that cannot help. ask: its failure, if it still has one."""
        with self._lock():
            if not (failure := ask()):
                return
            if full_disk.is_full(self.folder):  # it stays up, so that a long-lived process comes here again
                raise DiskFull(self.folder)
            self._pid_file.unlink(missing_ok=True)
            self._end(self.process(), patience=0)  # shutting down is what damages its log
            was_full = full_disk.is_cause_of(failure.message)
            if not failure.had_opened:
                was_full |= full_disk.mend_logs(self.folder / "data/transactions")
            if was_full:
                log.warning(
                    "%s was full. Neo4j is restarted, with all that was stored.", full_disk.disk_of(self.folder)
                )
            elif failure.had_opened or not has_restarted:  # it may have failed to open for a passing reason
                log.warning("Neo4j has failed, and is restarted. It reports: %s", failure.message[:300])
            else:
                debug_log = self.folder / "logs/debug.log"
                raise StoreError(
                    f"Neo4j cannot open the store, whose files may be damaged. Nothing was removed. See {debug_log}, "
                    "or restore a backup into another GRAPHKB_HOME."
                )
            self._start()

    def stop(self) -> bool:
        """Whether there was a server to stop."""
        if not self.folder.exists():
            return False
        with self._lock():
            process = self.process()
            self._pid_file.unlink(missing_ok=True)
            self._end(process)
            return process is not None

    def _start(self) -> None:
        if not self.password_file.exists():
            self._end(self.process())
            self._set_password()
        for _ in range(_START_ATTEMPTS):
            process = self.process() or self._launch()
            if self._wait_for_socket(process):
                with contextlib.suppress(OSError):  # it only saves a search
                    self._pid_file.write_text(str(process.pid))
                return
            if _is_free(self.port):  # else another program took the port first: try a new one
                break
        if full_disk.is_full(self.folder):
            raise DiskFull(self.folder)
        raise StoreError(f"Neo4j stopped while starting: {self._last_error()} The log is {self._output}.")

    def _lock(self) -> FileLock:
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        except OSError as error:
            raise StoreError(f"Cannot create {self.folder}: {error.strerror}. Set GRAPHKB_HOME.") from error
        return FileLock(self.folder / "lock")

    def _recorded_process(self) -> psutil.Process | None:
        with contextlib.suppress(OSError, ValueError, OverflowError, psutil.Error):
            process = psutil.Process(int(self._pid_file.read_text()))
            return process if self._is_ours(process) else None
        return None

    def _is_ours(self, process: psutil.Process) -> bool:
        try:
            return self._marker in process.cmdline()
        except psutil.Error:
            return False

    def _end(self, process: psutil.Process | None, patience: float = _SLOWEST_STOP) -> None:
        """On a full disk Neo4j tries to flush for ever. Killing it loses nothing: it replays its log."""
        if process:
            deadline = time.monotonic() + patience
            with contextlib.suppress(psutil.NoSuchProcess):
                if patience:
                    process.terminate()
                # Not wait(): an orphan stays a zombie in a container whose first process reaps nothing.
                while _is_alive(process):
                    if time.monotonic() >= deadline or full_disk.has_no_room(self.folder):
                        process.kill()
                    time.sleep(0.1)

    def _java(self) -> list[str]:
        from graphkb.store import downloads

        return [str(downloads.java()), "-cp", str(downloads.neo4j_jars() / "*"), "-Dfile.encoding=UTF-8"]

    def _environment(self) -> dict[str, str]:
        inherited = {name: value for name, value in os.environ.items() if not name.startswith("NEO4J_")}
        return inherited | {"NEO4J_HOME": str(self.folder), "NEO4J_CONF": str(self._settings.parent)}

    def _set_password(self) -> None:
        java, password = self._java(), secrets.token_hex(24)
        self._write_settings()
        # The system database holds only the login here, so dropping it recovers from a lost password.
        for part in ("dbms", "databases/system", "transactions/system"):
            shutil.rmtree(self.folder / "data" / part, ignore_errors=True)
        # Other users can read a command line, so the password goes in an argument file.
        arguments = self.folder / "arguments"
        arguments.touch(0o600)
        arguments.write_text(f"org.neo4j.server.startup.Neo4jAdminCommand dbms set-initial-password {password}")
        done = subprocess.run(
            [*java, "-XX:TieredStopAtLevel=1", f"@{arguments}"], env=self._environment(), capture_output=True, text=True
        )
        arguments.unlink()
        if done.returncode:
            raise StoreError(f"Neo4j could not set its password: {done.stderr.strip()[:300]}")
        with replacing(self.password_file) as unfinished:
            unfinished.write_text(password)

    def _write_settings(self) -> None:
        if full_disk.is_full(self.folder):  # every start comes here before it changes anything
            raise DiskFull(self.folder)
        port = self.port if _is_free(self.port) else _any_free_port()
        page_cache = min(max(psutil.virtual_memory().total // _MEBIBYTE // 8, 256), 8192)
        self._settings.parent.mkdir(exist_ok=True)
        with replacing(self._settings) as unfinished:
            unfinished.write_text(_SETTINGS.format(port=port, transaction=_heap() // 4, page_cache=page_cache))

    def _launch(self) -> psutil.Process:
        command = [
            *self._java(),
            f"-Xmx{_heap()}m",
            "-XX:+UseParallelGC",  # with a heap this small its pauses are short, and writes are faster than under G1
            *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in ("java.nio", "java.io", "sun.nio.ch")),
            "org.neo4j.server.CommunityEntryPoint",
            self._marker,
            f"--config-dir={self._settings.parent}",
            "--console-mode",
        ]
        self._pid_file.unlink(missing_ok=True)
        self._write_settings()
        log.info("Starting Neo4j.")
        with self._output.open("wb") as output:
            return psutil.Popen(
                command,
                cwd=self.folder,
                env=self._environment(),
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                start_new_session=True,
            )

    def _wait_for_socket(self, process: psutil.Process) -> bool:
        """Asks the process and not the port, so that the password never goes to a stranger's socket."""
        explain_at = time.monotonic() + _SLOW_START
        while _is_alive(process):
            with contextlib.suppress(psutil.NoSuchProcess):
                if any(connection.status == psutil.CONN_LISTEN for connection in process.net_connections("tcp")):
                    return True
                if full_disk.has_no_room(self.folder):
                    process.kill()
            if time.monotonic() > explain_at:
                log.info("Neo4j is still starting. After an unclean stop it first replays its log.")
                explain_at = float("inf")
            time.sleep(0.1)
        return False

    def _last_error(self) -> str:
        lines = self._output.read_text(errors="replace").splitlines()
        causes = [line for line in lines if re.match(r"Caused by|Error|.* ERROR ", line)]
        return (causes or lines or ["It printed nothing."])[-1][:300]


def _heap() -> int:
    return min(max(psutil.virtual_memory().total // _MEBIBYTE // 8, 512), 2048)


def _is_alive(process: psutil.Process) -> bool:
    try:
        return process.status() != psutil.STATUS_ZOMBIE or process.num_threads() > 1
    except psutil.NoSuchProcess:
        return False


def _is_free(port: int | None) -> bool:
    if port is None:
        return False
    try:
        socket.create_server(("127.0.0.1", port)).close()
    except OSError:
        return False
    return True


def _any_free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]
