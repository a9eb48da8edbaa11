"""The frame that answers a question. Its objects come from one run, but a better source decides what is in view."""

from dataclasses import dataclass, field, replace

from graphkb.analysis.cohort import why_no_run
from graphkb.qa.answer import NO_EVIDENCE, Answer, NoAnswer, in_words
from graphkb.records import Need, Run, Video
from graphkb.scene import SceneGraph
from graphkb.store.snapshot import Snapshot
from graphkb.times import format_time


@dataclass
class Shown:
    run: Run
    graph: SceneGraph
    ids: list[int] | None = None  # each object's position in the stored frame, if some were taken out
    denied: dict[str, str] = field(default_factory=dict)  # names that were taken out, with the source that says so
    missed: dict[str, str] = field(default_factory=dict)  # names that the run lacks, with the source that shows them

    def stored_id(self, position: int) -> int:
        return position if self.ids is None else self.ids[position]

    def describe(self, answer: Answer) -> None:
        own = self.run.source
        answer.run, answer.source, answer.time = self.run.id, own, self.graph.time
        sources = (*self.denied.values(), *self.missed.values(), own)
        answer.source_seconds = dict.fromkeys(sources, self.graph.duration)
        for name, source in self.denied.items():
            answer.caveats.append(f"The {own} run shows {name} here, but {source} does not, so it was left out.")
        for name, source in self.missed.items():
            answer.caveats.append(f"The {source} run shows {name} here, but this rests on {own}, which does not.")

    @property
    def most_confidence(self) -> float:
        return NO_EVIDENCE if self.missed else 1.0


def frame_for(snapshot: Snapshot, video: Video, time: float, need: Need, source: str | None) -> Shown:
    run = _run_for(video, time, need, source)
    there = [each for each in video.runs_from(source) if each.spans_time(time)]
    better = there[: there.index(run)]
    graph, *theirs = snapshot.frames_at([(each, time) for each in (run, *better)])
    if not graph:
        raise no_run(video, time, need, source)
    shown, decided, own = Shown(run, graph), set[str](), {item.name for item in graph.objects}
    for other, frame in zip(better, theirs, strict=True):
        if frame:
            seen = {item.name for item in frame.objects}
            looked_for = {name for name in other.names if name in seen or other.meets(Need.for_key(name))} - decided
            if need.names and not need.facts and need.names <= (seen - own) & looked_for:
                return Shown(other, frame)  # that it is there needs no more than a sighting
            decided |= looked_for
            for name in sorted(looked_for & (own ^ seen)):
                if _bears_on(need, name):
                    (shown.denied if name in own else shown.missed)[name] = other.source
    if lacking := sorted(need.names & shown.missed.keys()):
        raise NoAnswer(
            "cannot_answer",
            f"The {shown.missed[lacking[0]]} run shows {in_words(lacking)} in this frame, but does not record what "
            f"this asks. The {run.source} run does, but misses it.",
        )
    return _without_denied(shown) if shown.denied else shown


def no_run(video: Video, time: float, need: Need, source: str | None) -> NoAnswer:
    there = [run for run in video.runs_from(source) if run.spans_time(time)]
    if not there:
        by = f" by {source}" if source else ""
        return NoAnswer("not_processed", f"{video.id} was not processed or labelled{by} at {format_time(time)}.")
    return NoAnswer("cannot_answer", f"{video.id}: {why_no_run(Video(video.id, runs=there), need, source)}.")


def _run_for(video: Video, time: float, need: Need, source: str | None) -> Run:
    if need == Need():  # a description, to which a bare list of tools adds least
        there = (run for run in video.runs_from(source) if run.spans_time(time))
        if telling := next((run for run in there if {"boxes", "actions"}.intersection(run.covers)), None):
            return telling
    # Labels that never record a class can still show that it is there, as an action's target.
    run = video.run_at(time, need, source) or (None if need.facts else video.run_at(time, Need.of("actions"), source))
    if not run:
        raise no_run(video, time, need, source)
    return run


def _bears_on(need: Need, name: str) -> bool:
    """A question that names its objects, and asks for no others, does not depend on the rest."""
    if name in need.names or "instruments" in need.facts:
        return True
    return not need.names and need.facts != {"anatomy"}


def _without_denied(shown: Shown) -> Shown:
    graph = shown.graph
    gone = {i for i, item in enumerate(graph.objects) if item.name in shown.denied}
    edges = [edge for edge in graph.relations if edge.subject not in gone and edge.object not in gone]
    gone |= graph.implied() - {end for edge in edges for end in (edge.subject, edge.object)}
    ids = [i for i in range(len(graph.objects)) if i not in gone]
    relations = [edge._replace(subject=ids.index(edge.subject), object=ids.index(edge.object)) for edge in edges]
    return replace(shown, graph=replace(graph, objects=[graph.objects[i] for i in ids], relations=relations), ids=ids)
