"""The frozen detector's reading of augmented views of each labelled picture."""

import logging
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphkb.cholec import Triplet
from graphkb.models.checkpoint import RelationCard
from graphkb.models.detector.decode import Detections, decode
from graphkb.models.detector.network import Detector
from graphkb.models.devices import fit_torch_threads
from graphkb.models.relations.features import frame_graphs, instruments_of
from graphkb.models.relations.graphs import IGNORED, Graphs
from graphkb.models.relations.outcomes import SURE, outcome_of
from graphkb.models.training.augment import View, relight
from graphkb.models.training.relations.examples import Example

log = logging.getLogger(__name__)
_MOST_TOOLS = 4
_PICTURES_AT_ONCE = 4


class Views(NamedTuple):
    graphs: Graphs
    outcomes: Tensor  # (views, instruments)
    operations: np.ndarray


@torch.no_grad()
def extract(detector: Detector, card: RelationCard, examples: Sequence[Example], views: int) -> Views:
    fit_torch_threads()
    random, size = np.random.default_rng(0), (detector.card.width, detector.card.height)
    parts, outcomes = [], []
    for first in range(0, len(examples), _PICTURES_AT_ONCE):
        chosen = [
            (example, View(random, size, size, 0.6))
            for example in examples[first : first + _PICTURES_AT_ONCE]
            for _ in range(views)
        ]
        maps = detector(torch.from_numpy(np.stack([relight(random, view.picture(e.image), 0.7) for e, view in chosen])))
        found = decode(detector, maps)
        boxes, classes = (
            torch.zeros(len(chosen), _MOST_TOOLS, 4),
            torch.zeros(len(chosen), _MOST_TOOLS, dtype=torch.long),
        )
        outcomes.append(torch.full_like(classes, IGNORED))
        for i, (example, view) in enumerate(chosen):
            tools = Detections(*(part[i] for part in instruments_of(found)))
            for slot, (triplet, box) in enumerate(
                _boxed(example, view, tools, detector.card.instruments)[:_MOST_TOOLS]
            ):
                boxes[i, slot], classes[i, slot] = torch.as_tensor(box), card.classes.index(triplet.instrument)
                outcomes[-1][i, slot] = outcome_of(card, triplet)
        graphs = frame_graphs(
            detector.card, card, maps, found, Detections(boxes, (outcomes[-1] != IGNORED).float(), classes)
        )
        parts.append(
            graphs._replace(looks=graphs.looks.half(), unions=graphs.unions.half(), close_ups=graphs.close_ups.half())
        )
        if first and first % 400 == 0:
            log.info("Features of %d of %d pictures.", first, len(examples))
    graphs, truths = Graphs(*map(torch.cat, zip(*parts, strict=True))), torch.cat(outcomes)
    useful = graphs.asked.any(1)
    operations = np.repeat([example.operation for example in examples], views)
    return Views(graphs.take(useful), truths[useful], operations[useful.numpy()])


def _boxed(example: Example, view: View, found: Detections, names: list[str]) -> list[tuple[Triplet, np.ndarray]]:
    """A triplet with no box takes the detector's, if it is that instrument's only triplet and only detection."""
    rows, named = [], Counter(triplet.instrument for triplet, _ in example.rows)
    for triplet, box in example.rows:
        if triplet.instrument not in names:
            continue
        if box:
            rows.append((triplet, view.box(np.array(box))[0]))
        elif named[triplet.instrument] == 1:
            boxes = found.boxes[(found.classes == names.index(triplet.instrument)) & (found.scores >= SURE)]
            if len(boxes) == 1:
                rows.append((triplet, boxes[0].numpy()))
    return rows
