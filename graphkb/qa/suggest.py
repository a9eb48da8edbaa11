"""Questions that fit a frame."""

from graphkb.errors import InputError
from graphkb.qa.generation.generator import Generator
from graphkb.qa.language.lexicon import lexicon_with
from graphkb.records import Need
from graphkb.store.snapshot import Snapshot
from graphkb.times import parse_time

_MOST = 50


def suggest(snapshot: Snapshot, video: str, time: float | str, count: int = 8, source: str | None = None) -> list[str]:
    """The plainest first. The frame's graph answers each."""
    if not 1 <= count <= _MOST:
        raise InputError(f"Ask for 1 to {_MOST} suggestions.")
    first = snapshot.video(video).run_at(parse_time(time), Need(), source)
    run, scene = snapshot.frame(video, parse_time(time), first.source if first else source)
    vocabulary = lexicon_with(snapshot.catalogue.vocabulary_of([snapshot.video(video)])).vocabulary
    return [question.text for question in Generator().questions(run, scene, count, vocabulary)]
