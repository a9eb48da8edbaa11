"""Replaying SSG-VQA's question files against its imported scene graphs."""

from collections import Counter, defaultdict
from pathlib import Path

from graphkb.errors import InputError
from graphkb.ingest.formats.datasets.ssg_vqa import SOURCE, in_our_spelling
from graphkb.ingest.formats.reading import located, read_lines
from graphkb.qa.ask import ask
from graphkb.qa.generation import ssg_questions
from graphkb.store.snapshot import Snapshot


def replay(snapshot: Snapshot, path: Path) -> list[dict]:
    """For each family: how many questions there are, parse, have a graph, and get the file's answer."""
    files = [path] if path.is_file() else sorted(path.rglob("[0-9]*.txt"))
    if not files:
        raise InputError(f"{path} has no question files, such as VID01/1.txt.")
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for file in files:
        video = file.resolve().parent.name.partition("_")[0]
        for number, text in read_lines(file):
            with located(file, f"line {number}"):
                line, second = ssg_questions.read_line(text), int(file.stem)
            answer = ask(snapshot, line.question, video, second, source=SOURCE, wording="ssg-vqa")
            ours, theirs = (
                sorted(in_our_spelling(text).replace(" ", "").split(","))
                for text in (ssg_questions.answer_text(answer.answer), line.answer)
            )
            counts[line.family or "fixed"].update(
                questions=1,
                parsed=int(bool(answer.template)),
                with_graph=int(bool(answer.run)),
                agree=int(ours == theirs),
            )
    return [{"family": family, **counts[family]} for family in sorted(counts)]
