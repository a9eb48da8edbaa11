"""What a job is asked to do."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from graphkb.errors import InputError
from graphkb.records import check_rate


@dataclass(frozen=True)
class Settings:
    fps: float | None = 1.0  # None takes every frame
    stills: bool = False
    min_score: float | None = None
    image_rate: float = 1.0
    model: str = "auto"
    device: str = "auto"
    relations: str | None = None
    force: bool = False  # run even if the same files, models and settings are stored

    @classmethod
    def from_options(
        cls, fps: float | str | None = None, image_rate: float | None = None, model: str | Path = "auto", **rest: Any
    ) -> "Settings":
        """Images are one a second, unless fps asks for more or they are given a rate of their own."""
        try:
            rate = None if str(fps).lower() == "all" else 1.0 if fps is None else float(fps)
        except ValueError as error:
            raise InputError(f"fps is a number or 'all', not '{fps}'.") from error
        image_rate = max(rate or 1.0, 1.0) if image_rate is None else image_rate
        # A worker may run in another folder.
        is_path = str(model) not in model_names() and Path(model).exists()
        return cls(fps=rate, image_rate=image_rate, model=str(Path(model).resolve() if is_path else model), **rest)

    def __post_init__(self) -> None:
        check_rate(self.fps)
        check_rate(self.image_rate)
        if self.min_score is not None and not 0 <= self.min_score <= 1:
            raise InputError(f"The minimum score must be between 0 and 1, not {self.min_score}.")


@dataclass(frozen=True)
class WorkOrder:
    """One operation to ingest."""

    video: str
    paths: list[Path]  # its parts, in order
    settings: Settings
    may_replace: bool = False  # its id was chosen, so it may take the place of another file's run

    def to_request(self) -> dict[str, Any]:
        paths = [str(path.absolute()) for path in self.paths]
        return {"paths": paths, "settings": asdict(self.settings), "may_replace": self.may_replace}

    @classmethod
    def from_request(cls, video: str, request: dict[str, Any]) -> "WorkOrder":
        return cls(video, list(map(Path, request["paths"])), Settings(**request["settings"]), request["may_replace"])


def model_names() -> list[str]:
    from graphkb.models.checkpoint import SHIPPED

    return ["auto", *sorted(folder.name for folder in SHIPPED.iterdir() if folder.is_dir())]
