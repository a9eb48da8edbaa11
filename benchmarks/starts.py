"""Whether a worker ever hangs at its first inferences, which several threads make at once.

Each start is a fresh process. Run it on a busy machine, where such races show. Its argument is the number of starts.
"""

import subprocess
import sys

START = """
import numpy as np
from graphkb.ingest.media.pixels import Picture
from graphkb.ingest.pipeline import predict
from graphkb.models.predictor import Predictor

predictor = Predictor("fast", "cpu")
backend, image = predictor.backend, np.full((predictor.card.height, predictor.card.width, 3), 128, np.uint8)
pictures = [Picture(time=n, duration=1, image=image) for n in range(backend.parallel * backend.batch_size)]
assert len(list(predict(iter(pictures), predictor, None))) == len(pictures)
print(backend.parallel)
"""
HUNG_AFTER = 120  # seconds


def main(starts: int = 300) -> None:
    command, hung = [sys.executable, "-P", "-c", START], 0
    threads = int(subprocess.check_output(command))  # this one may have to compile the model
    for done in range(1, starts + 1):
        try:
            subprocess.check_output(command, timeout=HUNG_AFTER)
        except subprocess.TimeoutExpired:
            hung += 1
        if done % 25 == 0 or done == starts:
            print(f"{hung} of {done} starts hung, with {threads} threads inferring at once.", flush=True)
    sys.exit(hung > 0)


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
