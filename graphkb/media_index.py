"""Where each media file is on this machine. A path can name a patient, so it stays out of Neo4j."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path


@dataclass(frozen=True)
class MediaFile:
    path: str
    stamp: list[int]  # size and time of change when it was hashed
    image_rate: float = 1.0
    stills: bool = False


class MediaIndex:
    """One small file for each content hash."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "media"

    def get(self, content_hash: str) -> MediaFile | None:
        try:
            return MediaFile(**json.loads(self._file(content_hash).read_bytes()))
        except FileNotFoundError:
            return None

    def put(self, content_hash: str, media: MediaFile) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._file(content_hash).write_text(json.dumps(asdict(media)))

    def forget(self, content_hash: str) -> None:
        self._file(content_hash).unlink(missing_ok=True)

    def _file(self, content_hash: str) -> Path:
        return self._folder / f"{Path(content_hash).name}.json"
