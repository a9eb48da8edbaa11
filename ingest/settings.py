"""What a job is asked to do."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from graphkb.errors import InputError
from graphkb.records import check_rate

AUTO, ALL, OWN = "auto", "all", "own"


@dataclass(frozen=True)
class Settings:
    """None, or `auto` for the model, is unsaid: the stored run's value if there is one, and else the default."""

    fps: float | str | None = None  # a rate, or ALL
    stills: bool | None = None
    min_score: float | str | None = None  # a score, or OWN for the model's thresholds
    image_rate: float | None = None
    model: str = AUTO
    device: str = AUTO
    relations: str | None = None
    procedure: dict[str, Any] | None = None  # as a record, since a worker may not see its file
    force: bool = False  # run even if the stored run would be kept

    @classmethod
    def from_options(
        cls,
        fps: float | str | None = None,
        image_rate: float | None = None,
        model: str | Path | None = None,
        **rest: Any,
    ) -> "Settings":
        model = model or AUTO
        if str(model) not in model_names() and Path(model).exists():
            model = Path(model).resolve()  # a worker may run in another folder
        said = {name: value for name, value in rest.items() if value is not None}
        said["min_score"] = _number_or(OWN, said.get("min_score"), "The minimum score")
        return cls(fps=_number_or(ALL, fps, "fps"), image_rate=image_rate, model=str(model), **said)

    def __post_init__(self) -> None:
        check_rate(self.rate)
        check_rate(self.image_rate)
        if self.threshold is not None and not 0 <= self.threshold <= 1:
            raise InputError(f"The minimum score must be between 0 and 1, not {self.min_score}.")

    @property
    def rate(self) -> float | None:
        """None takes every frame."""
        return None if self.fps == ALL else 1.0 if self.fps is None else float(self.fps)

    @property
    def threshold(self) -> float | None:
        return None if self.min_score is None or self.min_score == OWN else float(self.min_score)

    @property
    def numbers_a_second(self) -> float:
        """Images are one a second, unless fps asks for more or they are given a rate of their own."""
        return self.image_rate or max(self.rate or 1.0, 1.0)


@dataclass(frozen=True)
class WorkOrder:
    """One operation to ingest."""

    video: str
    paths: list[Path]  # its parts, in order
    settings: Settings
    may_replace: bool = False  # its id was chosen, so it may take the place of another file's run

    def to_request(self) -> dict[str, Any]:
        paths = [str(path.absolute()) for path in self.paths]
        return {"paths": paths, "options": asdict(self.settings), "may_replace": self.may_replace}

    @classmethod
    def from_request(cls, video: str, request: dict[str, Any]) -> "WorkOrder":
        options = request.get("options") or _said_in(request["settings"])
        return cls(video, list(map(Path, request["paths"])), Settings(**options), request["may_replace"])


def _said_in(settings: dict[str, Any]) -> dict[str, Any]:
    """Earlier releases queued their defaults as if they had been asked for, and None for every frame."""
    defaults = {"fps": 1.0, "stills": False, "image_rate": max(settings["fps"] or 1.0, 1.0)}
    unsaid = {name: None for name, value in defaults.items() if settings[name] == value}
    return settings | {"fps": settings["fps"] or ALL} | unsaid


def _number_or(word: str, value: float | str | None, what: str) -> float | str | None:
    try:
        return None if value is None else word if str(value).lower() == word else float(value)
    except ValueError as error:
        raise InputError(f"{what} is a number or '{word}', not '{value}'.") from error


def model_names() -> list[str]:
    from graphkb.models.checkpoint import SHIPPED

    return ["auto", *sorted(folder.name for folder in SHIPPED.iterdir() if folder.is_dir())]
