"""The share of the compiled network's time that each shipped relation model takes."""

from statistics import median

import numpy as np

from graphkb.models import checkpoint
from graphkb.models.backends import OpenVinoBackend
from graphkb.models.relations import files

from harness import seconds


def main() -> None:
    folder = checkpoint.model_folder("fast")
    card = checkpoint.read_card(folder / checkpoint.DETECTOR_FILE, checkpoint.DetectorCard)
    methods = [checkpoint.read_card(path, checkpoint.RelationCard).method for path in files.paths_in(folder)]
    backends = {method: OpenVinoBackend(folder, files.find(folder, method), card) for method in sorted(methods)}
    backends["the detector alone"] = OpenVinoBackend(folder, None, card)
    images = np.random.default_rng(0).integers(0, 256, (2, card.height, card.width, 3), np.uint8)
    turns = [{name: seconds(backend, images) / len(images) for name, backend in backends.items()} for _ in range(100)]
    times = {name: median(turn[name] for turn in turns) for name in backends}
    for name, time in times.items():
        print(f"{name:30} {1000 * time:5.1f} ms a frame on one core  {1 - times['the detector alone'] / time:4.0%}")


if __name__ == "__main__":
    main()
