"""Where each media file is on this machine. A path can name a patient, so it stays out of Neo4j."""

import json
import secrets
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Stretch:
    """The bytes of a video file over which its clock runs forward. Most files are one."""

    origin: float = 0.0  # its first frame's timestamp
    duration: float = 0.0
    step: float = 0.04  # the usual seconds between frames
    is_cut: bool = False  # it ends inside a packet
    first_byte: int = 0
    end_byte: int = 0  # 0 is the end of the file
    format: str | None = None


@dataclass(frozen=True)
class MediaFile:
    path: str
    stamp: list[int]  # size and times of change when it was hashed
    image_rate: float = 1.0
    stills: bool = False
    stretches: list[Stretch] = field(default_factory=list)  # none for images

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "MediaFile":
        return replace(cls(**record), stretches=[Stretch(**stretch) for stretch in record.get("stretches", [])])


class MediaIndex:
    """One small file for each content hash."""

    def __init__(self, home: Path) -> None:
        self._folder = home / "media"

    def get(self, content_hash: str) -> MediaFile | None:
        try:
            return MediaFile.from_record(json.loads(self._file(content_hash).read_bytes()))
        except FileNotFoundError:
            return None

    def put(self, content_hash: str, media: MediaFile) -> None:
        self._folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        unfinished = self._folder / f"{secrets.token_hex(8)}.part"
        unfinished.write_text(json.dumps(asdict(media)))
        unfinished.replace(self._file(content_hash))

    def put_all(self, entries: Iterable[tuple[str, MediaFile]]) -> None:
        for content_hash, media in entries:
            self.put(content_hash, media)

    def forget(self, content_hash: str) -> None:
        self._file(content_hash).unlink(missing_ok=True)

    def _file(self, content_hash: str) -> Path:
        return self._folder / f"{Path(content_hash).name}.json"
