"""Running a detector over pictures held in memory."""

from collections.abc import Iterator, Sequence
from contextlib import nullcontext

import cv2
import numpy as np
import torch

from graphkb.models.detector.decode import Detections, decode
from graphkb.models.detector.network import Detector, Maps
from graphkb.models.devices import fit_torch_threads
from graphkb.models.training.precision import mixed_precision

_BATCH = 16


@torch.no_grad()
def detect(
    detector: Detector, images: Sequence[np.ndarray], roughly: bool = False
) -> Iterator[tuple[Maps, Detections]]:
    """A batch at a time. roughly: in the precision of training."""
    fit_torch_threads()
    size, device = (detector.card.width, detector.card.height), detector.mean.device
    for first in range(0, len(images), _BATCH):
        batch = [cv2.resize(image, size, interpolation=cv2.INTER_AREA) for image in images[first : first + _BATCH]]
        with mixed_precision(device) if roughly else nullcontext():
            maps = detector(torch.from_numpy(np.stack(batch)).to(device))
        yield maps, decode(detector, maps)
