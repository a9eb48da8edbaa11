"""An ordinary ultralytics detection checkpoint, in place of our own detector."""

from pathlib import Path
from typing import Any

import numpy as np

from graphkb.errors import InputError
from graphkb.models.checkpoint import DetectorCard
from graphkb.procedures import default_procedure

_THRESHOLD = 0.25  # ultralytics' own default
_LEAST_SCORE, _MOST_OBJECTS = 0.01, 30


class UltralyticsBackend:
    """The package switches on ultralytics' safe loading, which admits only its own layers from the pickle."""

    parallel = 1

    def __init__(self, path: Path, device: str) -> None:
        from graphkb.models.ultralytics_parts import ultralytics

        try:
            self._model: Any = ultralytics.YOLO(str(path.resolve(strict=True)))
        except Exception as error:  # unpickling can raise anything
            raise InputError(f"{path.name} is not an ultralytics checkpoint that can be loaded safely.") from error
        if self._model.task not in ("detect", "segment"):
            raise InputError(f"{path.name} is a {self._model.task} model, which gives no plain boxes.")
        usual = default_procedure()
        names = [
            usual.label("objects", name) or f"class_{number}" for number, name in sorted(self._model.names.items())
        ]
        anatomy = [name for name in dict.fromkeys(names) if usual.meaning("objects", name) in usual.anatomy]
        size = int(np.max(self._model.overrides.get("imgsz", 640)))
        self.card = DetectorCard(
            backbone="ultralytics",
            instruments=[name for name in dict.fromkeys(names) if name not in anatomy],
            structures=anatomy,
            organs=[],
            width=size,
            height=round(size * 9 / 32) * 2,
            thresholds=dict.fromkeys(names, _THRESHOLD),
        )
        self._places = [self.card.classes.index(name) for name in names]
        self._options = {
            "device": device,
            "half": device == "cuda",
            "conf": _LEAST_SCORE,
            "max_det": _MOST_OBJECTS,
            "verbose": False,
        }
        self.batch_size = 32 if device == "cuda" else 4

    def __call__(self, images: np.ndarray) -> list[np.ndarray]:
        """As the scene network's slots. Each anatomy class keeps only its best box."""
        rows = np.zeros((len(images), _MOST_OBJECTS, 6))
        as_bgr = [np.ascontiguousarray(image[..., ::-1]) for image in images]
        for frame, result in enumerate(self._model.predict(as_bgr, **self._options)):
            found = zip(result.boxes.xyxyn.tolist(), result.boxes.conf.tolist(), result.boxes.cls.tolist(), strict=True)
            kept: dict[tuple[int, int], list[float]] = {}
            for position, (box, score, number) in enumerate(found):
                place = self._places[int(number)]
                kept.setdefault((place, position * (place < len(self.card.instruments))), [*box, score, place])
            rows[frame, : len(kept)] = np.reshape([*kept.values()], (-1, 6))
        return [rows[..., :4], rows[..., 4], rows[..., 5].astype(int)]
