"""Scene graphs from laparoscopic video, stored in Neo4j.

with graphkb.connect() as kb:
    kb.ingest("case01.mp4")
    print(kb.ask("When does the clipper first appear?", video="case01").answer)
"""

from __future__ import annotations

from typing import TYPE_CHECKING

from graphkb.errors import GraphKBError, InputError, NotFoundError, StoreError

if TYPE_CHECKING:
    from pathlib import Path

    from graphkb.api import KnowledgeBase

__all__ = ["GraphKBError", "InputError", "NotFoundError", "StoreError", "connect"]


def connect(home: str | Path | None = None) -> KnowledgeBase:
    """Use the server that NEO4J_URI names, or else start the one under home (by default, GRAPHKB_HOME)."""
    from graphkb.api import KnowledgeBase

    return KnowledgeBase(home)
