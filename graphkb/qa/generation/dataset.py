"""A seeded question data set from stored graphs, in SSG-VQA's layout and as JSON Lines."""

import json
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path

from graphkb.errors import InputError
from graphkb.files import file_name, filling, is_empty
from graphkb.qa.answering.executor import bind
from graphkb.qa.generation import ssg_questions
from graphkb.qa.generation.generator import PER_FRAME, Generator, Question
from graphkb.qa.language.lexicon import lexicon_with
from graphkb.records import Run, Video
from graphkb.scene import SceneGraph
from graphkb.store.snapshot import Snapshot
from graphkb.times import TICK

PAPER = {"words a question": 12.8, "questions a scene": 38.9}
SPLITS = ("train", "validation", "test")
_HELD_OUT_SHARE = 1 / 9  # the paper's 35, 5 and 5 operations


@dataclass
class Summary:
    splits: dict[str, list[str]] = field(default_factory=dict)
    scenes: int = 0
    questions: int = 0
    words: int = 0
    families: Counter[str] = field(default_factory=Counter)
    answers: Counter[str] = field(default_factory=Counter)

    @property
    def figures(self) -> dict[str, float]:
        """The same as PAPER's."""
        ratios = (self.words / max(1, self.questions), self.questions / max(1, self.scenes))
        return dict(zip(PAPER, ratios, strict=True))


def write_dataset(
    snapshot: Snapshot,
    output: Path,
    videos: Sequence[str] = (),
    source: str | None = None,
    seed: int = 0,
    per_frame: int = PER_FRAME,
    frames: int | None = None,
    progress: Callable[[str], None] = lambda _: None,
) -> Summary:
    """frames: at most this many from each video."""
    runs = [run for run in snapshot.runs(videos, source) if run.names]
    if not runs:
        raise InputError("There are no stored graphs of instruments or anatomy to ask about.")
    if per_frame < 1 or (frames is not None and frames < 1):
        raise InputError("The numbers of frames and of questions must be 1 or more.")
    if output.exists() and not (output.is_dir() and is_empty(output)):
        raise InputError(f"{output} is not an empty folder. Choose a new one, so that two data sets do not mix.")
    summary = Summary(split_operations([run.video for run in runs], seed))
    with filling(output) as folder, ExitStack() as files:
        (folder / "splits.json").write_text(json.dumps(summary.splits, indent=1))
        for split, names in summary.splits.items():
            # Each split is balanced on its own.
            generator = Generator(f"{seed} {split}")
            lines = files.enter_context((folder / f"{split}.jsonl").open("w", encoding="utf-8"))
            for run in (run for run in runs if run.video in names):
                progress(run.video)
                video = snapshot.video(run.video)
                seconds = sample_seconds(video, run, frames, seed)
                vocabulary = lexicon_with(snapshot.catalogue.vocabulary_of([video])).vocabulary  # shared, for caches
                for scene in _at_seconds(snapshot.scenes(run), seconds):
                    if questions := generator.questions(run, scene, per_frame, vocabulary):
                        lines.writelines(json_line(run, scene, question) for question in questions)
                        _write_text(folder, run, scene, questions)
                        _tally(summary, questions)
    return summary


def split_operations(videos: list[str], seed: int) -> dict[str, list[str]]:
    shuffled = random.Random(seed).sample(videos, len(videos))
    held_out = max(1, round(len(videos) * _HELD_OUT_SHARE)) if len(videos) >= 3 else 0
    parts = (shuffled[2 * held_out :], shuffled[held_out : 2 * held_out], shuffled[:held_out])
    return {split: [video for video in videos if video in part] for split, part in zip(SPLITS, parts, strict=True)}


def sample_seconds(video: Video, run: Run, limit: int | None, seed: int) -> set[int]:
    """Seconds drawn from each phase in turn. With no limit, no phase gives more than the median phase has."""
    by_phase: dict[str | None, list[int]] = {}
    labels = {second: p.name for p in video.phases for second in range(int(p.start), int(p.end - TICK) + 1)}
    for second in sorted({s for start, end in run.spans for s in range(int(start + TICK), int(end - TICK) + 1)}):
        by_phase.setdefault(labels.get(second), []).append(second)
    chance = random.Random(f"{seed} {video.id}")
    sizes = sorted(map(len, by_phase.values()))
    most = sizes[-1] if limit else sizes[len(sizes) // 2]
    turns = [(turn, second) for pool in by_phase.values() for turn, second in enumerate(chance.sample(pool, len(pool)))]
    return {second for turn, second in sorted(turns)[:limit] if turn < most}


def json_line(run: Run, scene: SceneGraph, question: Question) -> str:
    template = question.template
    record = {
        "video": run.video,
        "source": run.source,
        "time": scene.time,
        "question": question.text,
        "answer": question.answer,
        "template": template.id,
        "family": template.family,
        "type": template.asks,
        "relation": question.relation_kind,
        "program": bind(template.program, question.slots),
    }
    return json.dumps(record) + "\n"


def _at_seconds(scenes: Iterable[SceneGraph], seconds: set[int]) -> Iterator[SceneGraph]:
    """The first frame of each wanted second, since SSG-VQA names its files by second."""
    for scene in scenes:
        if (second := int(scene.time + TICK)) in seconds:
            seconds.remove(second)
            yield scene


def _write_text(output: Path, run: Run, scene: SceneGraph, questions: list[Question]) -> None:
    # The official loader skips the first two lines, so they are the two lists even when a run cannot answer one.
    lists = {q.template.id: q.answer for q in questions[:2]}
    lines = [
        ssg_questions.write_line(text, lists.get(template, []), "fixed", None, "NA")
        for template, text in ssg_questions.LIST_QUESTIONS.items()
    ]
    lines += [
        ssg_questions.write_line(q.text, q.answer, q.template.family or "", q.template.asks, q.relation_kind)
        for q in questions
        if q.template.id not in ssg_questions.LIST_QUESTIONS
    ]
    folder = output / "qa_txt" / file_name(run.video)
    folder.mkdir(parents=True, exist_ok=True)
    (folder / f"{int(scene.time + TICK)}.txt").write_text("\n".join(lines) + "\n", encoding="utf-8")


def _tally(summary: Summary, questions: list[Question]) -> None:
    summary.scenes += 1
    summary.questions += len(questions)
    summary.words += sum(len(question.text.split()) for question in questions)
    summary.families.update(question.template.family or "" for question in questions)
    summary.answers.update(str(q.answer) for q in questions if not isinstance(q.answer, list))
