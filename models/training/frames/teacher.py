"""Samples from frame labels and a teacher's boxes, which are kept on disk so that each picture is paid for once."""

import hashlib
import logging
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import torch

from graphkb import files
from graphkb.models import checkpoint
from graphkb.models.checkpoint import DetectorCard
from graphkb.models.detector.decode import INSTRUMENT_SLOTS
from graphkb.models.detector.network import Detector
from graphkb.models.training.detector.detecting import detect
from graphkb.models.training.frames.labels import Footage, pictured
from graphkb.models.training.frames.naming import Sighting, judge, tally
from graphkb.models.training.labels.samples import FRAMES, Sample, packed, unpacked
from graphkb.procedures import default_procedure

log = logging.getLogger(__name__)
_CACHE = "teacher-boxes"
_SAVE_EVERY = 512  # pictures


class Teacher:
    def __init__(self, model: Path, output: Path, device: str) -> None:
        self.detector = Detector.load(model).to(device)
        self.card = self.detector.card
        self._cache = output / _CACHE / checkpoint.digest(model / checkpoint.DETECTOR_FILE)

    def sightings(self, operation: str, pictures: Sequence[bytes]) -> list[list[Sighting]]:
        """Answers are kept by a picture's hash, so they hold whichever pictures are chosen next time."""
        path, answers = self._cache / f"{files.file_name(operation)}.npz", dict[str, np.ndarray]()
        if path.exists():
            with np.load(path) as saved:
                answers = dict(zip(saved["pictures"].tolist(), saved["answers"], strict=True))
        hashes = [hashlib.sha256(picture).hexdigest()[:16] for picture in pictures]
        new = [(name, picture) for name, picture in zip(hashes, pictures, strict=True) if name not in answers]
        log.info("%s: %d pictures, of which %d are new to the teacher.", operation, len(pictures), len(new))
        for first in range(0, len(new), _SAVE_EVERY):
            keys, part = zip(*new[first : first + _SAVE_EVERY], strict=True)
            answers |= zip(keys, self._answers(part), strict=True)
            files.make_folder(path.parent)
            with files.replacing(path) as unfinished:
                np.savez(unfinished, pictures=list(answers), answers=list(answers.values()))
        names = self.card.classes
        return [[(names[int(row[0])], float(row[1]), row[2:]) for row in answers[name]] for name in hashes]

    def _answers(self, pictures: Sequence[bytes]) -> Iterator[np.ndarray]:
        """For each picture, rows of a class, a score and a box."""
        for _, (boxes, scores, classes) in detect(self.detector, list(map(unpacked, pictures)), roughly=True):
            rows = torch.cat([classes[..., None], scores[..., None], boxes], -1)
            yield from rows[:, :INSTRUMENT_SLOTS].float().cpu().numpy()


def named_samples(teacher: Teacher, footage: Sequence[Footage], card: DetectorCard) -> list[Sample]:
    samples, counts = list[Sample](), Counter[str]()
    containers = default_procedure().joined(filter(None, [card.own_procedure])).containers
    for each in footage:
        frames = [(frame, packed(image)) for frame, image in pictured(each)]
        answers = teacher.sightings(each.operation, [picture for _, picture in frames])
        for (frame, picture), sightings in zip(frames, answers, strict=True):
            verdict = judge(frame, sightings, containers)
            counts += tally(frame, verdict)
            if labelled := verdict.labelled.intersection(card.instruments):
                boxes = [row for row in verdict.boxes if row[0] in labelled]
                samples.append(Sample(FRAMES, each.operation, picture, labelled, boxes))
    log.info(
        "In %d pictures, the labels named %d of the teacher's boxes, %d of them anew, and vetoed %d. "
        "A class was left unlabelled %d times.",
        *(len(samples), counts["boxes"], counts["renamed"], counts["vetoed"], counts["unlabelled"]),
    )
    return samples
