"""How the store's write rate changes as writers are added: the limit on a cluster of workers.

Arguments: the numbers of writers to try (1 2 4). Each is a process that stores three operations.
"""

import multiprocessing
import sys
import time
from threading import Barrier

import graphkb

from cohort import FRAMES, add_operation, operation
from harness import fresh_store

OPERATIONS = 3


def write(first: int, together: Barrier) -> None:
    scenes = operation(first)
    with graphkb.connect() as kb:
        together.wait()
        for number in range(first, first + OPERATIONS):
            with kb.store.update() as update:
                add_operation(update, number, scenes)
        together.wait()


def rate(writers: int, first: int) -> float:
    context = multiprocessing.get_context("spawn")
    together = context.Barrier(writers + 1, timeout=600)
    processes = [context.Process(target=write, args=(first + OPERATIONS * i, together)) for i in range(writers)]
    for process in processes:
        process.start()
    together.wait()
    started = time.perf_counter()
    together.wait()
    elapsed = time.perf_counter() - started
    for process in processes:
        process.join()
    return writers * OPERATIONS * FRAMES / elapsed


if __name__ == "__main__":
    with fresh_store():
        rate(2, 0)  # warms Neo4j
        print("writers  frames/s")
        for turn, writers in enumerate(map(int, sys.argv[1:] or (1, 2, 4)), 1):
            print(f"{writers:7}  {rate(writers, 1000 * turn):8.0f}", flush=True)
