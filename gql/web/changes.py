"""What an open explorer polls, to learn that something it shows has been withheld, replaced or deleted."""

import secrets
import threading

from starlette.requests import Request
from starlette.responses import JSONResponse, Response

from graphkb.store.catalogue import Catalogue
from graphkb.store.store import Store


class Changes:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._naming = threading.Lock()
        self._catalogue: Catalogue | None = None
        self._revision = ""

    def since(self, request: Request) -> Response:
        """The revision and, unless the caller knows it already, each video's runs, media and withheld time."""
        with self._naming:
            snapshot = self._store.snapshot()
            if snapshot.catalogue is not self._catalogue:  # the store makes a new one whenever a video changes
                self._catalogue, self._revision = snapshot.catalogue, secrets.token_hex(8)
            revision = self._revision
        reply: dict[str, object] = {"revision": revision}
        if request.query_params.get("since") != revision:
            reply["videos"] = [
                {
                    "id": video.id,
                    "contents": [run.id for run in video.runs] + [part.hash for part in video.parts],
                    "withheld": video.out_of_body or [],
                }
                for video in snapshot.videos
            ]
        return JSONResponse(reply, headers={"Cache-Control": "no-store"})
