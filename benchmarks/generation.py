"""Questions generated each second on one core: in memory, and by the whole command from the store to files."""

import subprocess

from graphkb.qa.generation.generator import Generator
from graphkb.records import ALL_FACTS, Run

import cohort
from harness import COMMAND, fresh_store, seconds


def main() -> None:
    run, generator, counts = Run("case", "labels", list(ALL_FACTS), cohort.NAMES), Generator(), []
    scenes = cohort.operation(99)
    elapsed = seconds(counts.extend, (len(generator.questions(run, scene)) for scene in scenes))
    print(f"in memory: {sum(counts) / elapsed:.0f} questions/s")
    with fresh_store() as (kb, folder):
        with kb.store.update() as update:
            for number in range(11):
                cohort.add_operation(update, number, cohort.operation(number))
        elapsed = seconds(subprocess.run, [*COMMAND, "questions", "-o", folder / "questions"], check=True)
        count = sum(path.read_bytes().count(b"\n") for path in (folder / "questions").glob("*.jsonl"))
        print(f"graphkb questions: {count} questions in {elapsed:.0f} s, {count / elapsed:.0f} questions/s")


if __name__ == "__main__":
    main()
