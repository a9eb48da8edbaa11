"""Weights on disk: one safetensors file at half precision, with a card that says how to use them."""

from __future__ import annotations

import hashlib
import os
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from pydantic import BaseModel, ValidationError
from safetensors import SafetensorError, safe_open

from graphkb.errors import InputError
from graphkb.procedures import Procedure

if TYPE_CHECKING:
    from torch import nn

SHIPPED = Path(__file__).parent / "weights"
DETECTOR_FILE = "detector.safetensors"
RELATIONS_FILE = "relations.safetensors"


class Card(BaseModel):
    training_operations: list[str] = []
    licence: str = "Non-commercial research only: the training data is CC BY-NC-SA 4.0."

    def inherit(self, origin: Card) -> None:
        """A model that learns from another has seen its operations, and is bound by its licence."""
        self.training_operations = sorted({*self.training_operations, *origin.training_operations})
        if origin.licence not in self.licence:
            self.licence += f" {origin.licence}"


class DetectorCard(Card):
    """The network reads RGB pictures, stretched to width x height."""

    backbone: str
    partner: str | None = None  # in an ensemble, the second detector's backbone
    instruments: list[str]
    structures: list[str]  # small anatomy, boxed by the detection head
    organs: list[str]  # large anatomy, boxed round its mask
    width: int = 448
    height: int = 256
    thresholds: dict[str, float] = {}
    gate: list[float] = []  # weights and a bias: a picture whose features score under 0 is not surgery
    procedure: dict[str, Any] | None = None  # as a record, if training named one

    @property
    def own_procedure(self) -> Procedure | None:
        return Procedure.from_record(self.procedure) if self.procedure else None

    @property
    def anatomy(self) -> list[str]:
        return self.structures + self.organs

    @property
    def classes(self) -> list[str]:
        return self.instruments + self.anatomy

    def has_classes_of(self, other: DetectorCard) -> bool:
        return (self.instruments, self.structures, self.organs) == (other.instruments, other.structures, other.organs)


class RelationCard(Card):
    detector: str = ""  # the digest of the detector whose features it reads, if it reads any
    method: str = "pairwise"
    classes: list[str]
    predicates: list[str]
    targets: list[str] = []  # in surgery: each instrument's candidates
    groups: list[list[int]] = []  # of a branched head
    width: int = 32
    dropout: float = 0.2
    context_alone: float = 0.0  # the weight of a loss on the context branch alone, which TDE relies on
    look_features: int = 1
    close_up_features: int = 1
    calibration: dict[str, tuple[float, float]] = {}  # by effect: a temperature, and a logit added to idleness
    transitions: list[tuple[str, int, int, int]] = []  # instrument, outcome, its outcome a second later, count
    threshold: float = 0.2


AnyCard = TypeVar("AnyCard", bound=Card)


def model_folder(model: str | Path, device: str = "cpu") -> Path:
    """The folder of a shipped model's name, or of a user's own training output."""
    shipped = {folder.name: folder for folder in SHIPPED.iterdir() if folder.is_dir()}
    shipped["auto"] = shipped["accurate" if device == "cuda" else "fast"]
    folder = shipped.get(str(model), Path(model))
    if not (folder / DETECTOR_FILE).is_file():
        raise InputError(
            f"There is no model '{model}'. Use {', '.join(sorted(shipped))}, "
            "or a folder written by `graphkb train detector`."
        )
    return folder


def is_shipped(path: Path) -> bool:
    return path.resolve().is_relative_to(SHIPPED.resolve())


def vqa_folder() -> Path:
    return Path(os.environ.get("GRAPHKB_VQA_MODEL") or Path(__file__).parent / "vqa/weights").expanduser()


def read_card(path: Path, kind: type[AnyCard]) -> AnyCard:
    try:
        with safe_open(path, "numpy") as file:
            return kind.model_validate_json((file.metadata() or {}).get("card", ""))
    except (OSError, SafetensorError, ValidationError) as error:
        raise InputError(f"{path} is missing, or is not a checkpoint written by `graphkb train`.") from error


def digest(path: Path) -> str:
    return hashlib.sha256(path.read_bytes()).hexdigest()[:16]


def save(network: nn.Module, card: Card, path: Path) -> None:
    from safetensors.torch import save_file

    tensors = {
        name: (tensor.half() if tensor.is_floating_point() else tensor).cpu().contiguous()
        for name, tensor in network.state_dict().items()
    }
    path.parent.mkdir(parents=True, exist_ok=True)
    save_file(tensors, path, {"card": card.model_dump_json()})
    path.chmod(0o644)


def load_weights(network: nn.Module, path: Path) -> None:
    from safetensors.torch import load_file

    network.load_state_dict(load_file(path))
    network.eval()
