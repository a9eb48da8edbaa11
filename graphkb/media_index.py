"""Where each media file is on this machine. A path can name a patient, so it stays out of Neo4j."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from filelock import FileLock

from graphkb.files import make_folder, replacing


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
    copies: list["MediaFile"] = field(default_factory=list, compare=False)  # where else the same content was seen

    @classmethod
    def from_record(cls, record: dict[str, Any]) -> "MediaFile":
        stretches = [Stretch(**stretch) for stretch in record["stretches"]]
        return replace(cls(**record), stretches=stretches, copies=list(map(cls.from_record, record.get("copies", []))))

    @property
    def places(self) -> list["MediaFile"]:
        """This file and its copies, the last seen first."""
        return [replace(self, copies=[]), *self.copies]


class Images(NamedTuple):
    """What a folder held when it was hashed."""

    rate: float
    digests: list[tuple[int, str]]  # of each image, after its number


class MediaIndex:
    """One small file for each content hash."""

    def __init__(self, home: Path) -> None:
        self.home, self._folder = home, home / "media"

    def get(self, content_hash: str) -> MediaFile | None:
        try:
            return MediaFile.from_record(json.loads(self._file(content_hash).read_bytes()))
        except FileNotFoundError:
            return None

    def put(self, content_hash: str, media: MediaFile) -> None:
        """The content's other places are kept, since this one may be a copy that is soon removed."""
        make_folder(self._folder)
        with FileLock(self._folder.with_suffix(".lock")), replacing(self._file(content_hash)) as unfinished:
            known = self.get(content_hash)
            places: dict[str, MediaFile] = {}
            for place in media.places + (known.places if known else []):
                places.setdefault(place.path, place)
            latest, *copies = places.values()
            unfinished.write_text(json.dumps(asdict(replace(latest, copies=copies))))

    def put_all(self, entries: Iterable[tuple[str, MediaFile]]) -> None:
        for content_hash, media in entries:
            self.put(content_hash, media)

    def images(self, content_hash: str) -> Images | None:
        try:
            rate, digests = json.loads(self._images_file(content_hash).read_bytes())
        except FileNotFoundError:
            return None
        return Images(rate, [(number, digest) for number, digest in digests])

    def put_images(self, content_hash: str, images: Images) -> None:
        """They name no path, and are never forgotten, since out-of-body time outlasts its video."""
        path = self._images_file(content_hash)
        make_folder(path.parent)
        with replacing(path) as unfinished:
            unfinished.write_text(json.dumps(images))

    def forget(self, content_hash: str) -> None:
        self._file(content_hash).unlink(missing_ok=True)

    def _images_file(self, content_hash: str) -> Path:
        return self.home / "images" / self._file(content_hash).name

    def _file(self, content_hash: str) -> Path:
        return self._folder / f"{Path(content_hash).name}.json"
