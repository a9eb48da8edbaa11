"""Where graphkb keeps things."""

import os
from pathlib import Path

import platformdirs


def home() -> Path:
    """The folder of the managed store."""
    chosen = os.environ.get("GRAPHKB_HOME")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_data_path("graphkb")


def media_root() -> Path | None:
    """The one folder from which the GraphQL API may ingest."""
    chosen = os.environ.get("GRAPHKB_MEDIA_ROOT")
    return Path(chosen).expanduser().resolve() if chosen else None


def cache() -> Path:
    """Downloads and compiled models: shared by all homes, and safe to delete."""
    chosen = os.environ.get("GRAPHKB_CACHE")
    return Path(chosen).expanduser().resolve() if chosen else platformdirs.user_cache_path("graphkb")
