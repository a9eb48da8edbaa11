"""A small process that ends its parent once that can run no Python, and so can act on no signal.

The parent writes to a pipe: a zero each second from a thread, and each signal's number from the C handler.
"""

import contextlib
import os
import select
import signal
import subprocess
import sys
import threading
import time

PATIENCE, PATIENCE_AFTER_SIGNAL = 60, 5  # seconds


def start(patience: int = PATIENCE) -> None:
    """Guard this process for the rest of its life. Call it on the main thread."""
    reading, writing = os.pipe()
    os.set_blocking(writing, False)
    command = [sys.executable, "-I", "-S", __file__, str(os.getpid()), str(patience)]
    guard = subprocess.Popen(command, stdin=reading, stdout=subprocess.DEVNULL)
    os.close(reading)
    signal.set_wakeup_fd(writing, warn_on_full_buffer=False)

    def pulse() -> None:
        while guard.poll() is None:
            with contextlib.suppress(OSError):
                os.write(writing, b"\0")
            time.sleep(1)

    threading.Thread(target=pulse, daemon=True).start()


def _watch(parent: int, patience: int) -> None:
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.SIG_IGN)
    silence = 0  # counted and not timed, since Ctrl-Z and a machine's sleep pause both processes
    while os.getppid() == parent:
        if silence >= patience:
            os.kill(parent, signal.SIGKILL)
            sys.exit("Error: graphkb stopped responding, and was ended. Run the command again to go on.")
        elif not select.select([0], [], [], 1)[0]:
            silence += 1
        elif not (news := os.read(0, 4096)):
            return
        elif signal.SIGINT in news or signal.SIGTERM in news:
            silence, patience = 0, min(patience, PATIENCE_AFTER_SIGNAL)
        elif 0 in news:
            silence = 0


if __name__ == "__main__":
    _watch(*map(int, sys.argv[1:]))
