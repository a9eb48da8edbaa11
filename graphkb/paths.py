"""Where graphkb keeps things."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """The folder of the managed store."""
    chosen = os.environ.get("GRAPHKB_HOME")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_data_path("graphkb")


def cache() -> Path:
    """Downloads and compiled models: shared by all homes, and safe to delete."""
    chosen = os.environ.get("GRAPHKB_CACHE")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_cache_path("graphkb")
