"""Scoring the relation model by leaving one operation out at a time."""

from collections import Counter
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import torch

from graphkb.cholec import Triplet
from graphkb.models.detector.decode import INSTRUMENT_SLOTS
from graphkb.models.detector.evaluate import LOWEST_SCORE, detect
from graphkb.models.detector.network import Detector
from graphkb.models.metrics import Matches
from graphkb.models.relations import train
from graphkb.models.relations.network import RelationModel, instrument_features
from graphkb.models.relations.train import Example

_LEAST_LABELS = 5


class Fold(NamedTuple):
    """Triplet detection mAP@0.5: the instrument's box, the verb and the target must all be right."""

    operation: str
    detector_saw_it: bool
    classes: int
    model: float
    prior_only: float


def evaluate(
    folder: Path, examples: list[Example], common: Counter[Triplet], held_out: list[str], views: int
) -> list[Fold]:
    detector = Detector.load(folder)
    features = train.extract(detector, [*examples, *train.drawn_examples()], views)
    folds = []
    for operation in held_out:
        tests = [example for example in examples if example.operation == operation]
        trained, tested = (
            Counter(t for example in examples if (example.operation == operation) == side for t in example.triplets)
            for side in (False, True)
        )
        classes = [t for t in tested if t.verb and min(trained[t], tested[t]) >= _LEAST_LABELS]
        if classes:
            rest = features.without(operation)
            models = [train.fit(detector, rest, common), train.fit(detector, rest, common, steps=0)]
            scores = [matches.scores() for matches in match(detector, models, tests)]
            means = (mean(score[name].average_precision for name in classes) for score in scores)
            folds.append(Fold(operation, operation in detector.card.training_operations, len(classes), *means))
    return folds


@torch.no_grad()
def match(detector: Detector, models: list[RelationModel], examples: list[Example]) -> list[Matches]:
    results, done = [Matches() for _ in models], 0
    for maps, detections in detect(detector, [example.image for example in examples]):
        boxes, scores, classes = (part[:, :INSTRUMENT_SLOTS] for part in detections)
        features = instrument_features(maps, boxes)
        for model, matches in zip(models, results, strict=True):
            joint = model(features, classes).softmax(-1)[..., 1:] * scores[..., None]
            for frame, example in enumerate(examples[done : done + len(joint)]):
                found = (
                    (model.card.triplets[outcome], float(joint[frame, slot, outcome]), boxes[frame, slot].numpy())
                    for slot, outcome in (joint[frame] > LOWEST_SCORE).nonzero().tolist()
                )
                matches.add(found, zip(example.triplets, example.boxes, strict=True))
        done += len(boxes)
    return results
