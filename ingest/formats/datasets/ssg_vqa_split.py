"""SSG-VQA's official split, with its own questions about its imported graphs."""

import logging
import random
from pathlib import Path

from graphkb.errors import InputError
from graphkb.ingest.formats.datasets.ssg_vqa import in_our_spelling
from graphkb.ingest.formats.reading import located, read_lines
from graphkb.models.evaluation.vqa.evaluate import Asked, groups_of
from graphkb.models.training.vqa import frames
from graphkb.models.training.vqa.answers import answer_key
from graphkb.models.training.vqa.frames import Source
from graphkb.qa.generation import ssg_questions
from graphkb.qa.language.lexicon import lexicon_with
from graphkb.qa.language.parsing import parse
from graphkb.store.snapshot import Snapshot

log = logging.getLogger(__name__)
_TRAINING = "73 40 62 42 29 56 50 78 66 13 52 06 36 05 12 26 68 32 49 65 47 04 23 79 51 10 57 75 25 14 15 08 80 27 70"
SPLITS = {"train": _TRAINING.split(), "validation": "18 48 01 35 31".split(), "test": "22 74 60 02 43".split()}


def official_questions(snapshot: Snapshot, folder: Path, split: str, most_frames: int | None = None) -> list[Asked]:
    """As its own loader reads them: the plain folders, less each file's two list questions."""
    root = folder / "qa_txt" if (folder / "qa_txt").is_dir() else folder
    files = [
        path
        for number in SPLITS[split]
        for path in sorted(root.glob(f"VID{number}/[0-9]*.txt"))
        if path.stem.isdecimal()
    ]
    if not files:
        raise InputError(
            f"{folder} has no question files of SSG-VQA's {split} videos, such as qa_txt/VID{SPLITS[split][0]}/0.txt."
        )
    files = sorted(random.Random(0).sample(files, min(len(files), most_frames or len(files))))
    moments = [(snapshot.run(path.parent.name, ssg_questions.SOURCE), float(path.stem)) for path in files]
    questions, missing = [], 0
    for path, (run, _), graph in zip(files, moments, frames.read(snapshot, moments), strict=True):
        missing += graph is None
        for number, text in read_lines(path) if graph else ():
            with located(path, f"line {number}"):
                line = ssg_questions.read_line(text)
            if graph and line.question not in ssg_questions.LIST_QUESTIONS.values():
                truth = answer_key(in_our_spelling(line.answer))
                groups = groups_of(line.family, line.asks, line.relation)
                questions.append(Asked(Source(run, graph), ssg_questions.in_our_words(line.question), truth, groups))
    if missing:
        log.warning("%d of %d question files have no imported graph, and are left out.", missing, len(files))
    return questions


def official_sources(snapshot: Snapshot, folder: Path, most_frames: int) -> list[Source]:
    """Training points at objects, which the files do not list, so each question is parsed to find them."""
    sources = []
    for asked in official_questions(snapshot, folder, "train", most_frames):
        parsed = parse(asked.text, lexicon_with(), True)
        if parsed.template and parsed.template.scope == "frame":
            sources.append(asked.source._replace(template=parsed.template, slots=parsed.slots))
    return sources
