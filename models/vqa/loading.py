"""One question engine for the process, loaded when a question first needs it."""

import os
import threading
import time
from pathlib import Path

from graphkb.errors import InputError
from graphkb.models import checkpoint
from graphkb.qa.learned.engine import Engine

_RETRY_AFTER = 300.0  # seconds: offline, each try at a download may wait for a timeout
_lock = threading.Lock()
_engines: dict[tuple[Path, str | None], Engine] = {}
_failures: dict[tuple[Path, str | None], tuple[float, str]] = {}


def shared_engine() -> Engine:
    key = (checkpoint.vqa_folder() / "gnn.safetensors", os.environ.get("GRAPHKB_TEXT_ENCODER"))
    with _lock:
        if key not in _engines:
            if key in _failures and time.monotonic() < _failures[key][0]:
                raise InputError(_failures[key][1])
            from graphkb.models.devices import fit_torch_threads
            from graphkb.models.vqa.engine import GnnEngine

            fit_torch_threads()
            try:
                _engines[key] = GnnEngine.load(key[0])
            except InputError as error:
                message = str(error).replace(str(key[0].parent), "$GRAPHKB_VQA_MODEL")  # GraphQL's clients see it
                _failures[key] = (time.monotonic() + _RETRY_AFTER, message)
                raise InputError(message) from error
        return _engines[key]
