"""Videos and their runs."""

from typing import Annotated, Any

import strawberry
from starlette.concurrency import run_in_threadpool
from strawberry.scalars import JSON

from graphkb import records
from graphkb.analysis.activity import known_phase
from graphkb.analysis.cohort import with_phases_for
from graphkb.gql.resolving.context import Info
from graphkb.gql.resolving.fields import Source, Time, about, argument
from graphkb.gql.resolving.paging import First, check_size
from graphkb.gql.types import run_lists
from graphkb.gql.types.analysis import Disagreement, Interval, intervals_of
from graphkb.gql.types.frames import Frame
from graphkb.records import Need, picked
from graphkb.times import parse_time


@strawberry.type(description="A stretch of one surgical phase. Phases come from imports only.")
class Phase:
    name: str = about("Such as `calot_triangle_dissection`.")
    start: float = about("Seconds.")
    end: float = about("Seconds. The phase does not include this moment.")
    source: str = about("Who says so. A phase is several stretches where its source changes.")


@strawberry.type(description="A stretch of the timeline: a presence, an action, a phase or out-of-body time.")
class Segment:
    kind: str = about("`presence`, `action`, `phase` or `out_of_body`.")
    key: str = about("A class, an action as `instrument,verb,target`, or a phase.")
    start: float = about("Seconds.")
    end: float = about("Seconds. The segment does not include this moment.")
    score: float = about("The mean score of its frames, or 1 for labels.")
    source: str = about("Who says so.")


@strawberry.type(description="A stretch in which a run's frames come from one source.")
class Stretch:
    source: str = about("Its source, or its sources joined by `+`.")
    start: float = about("Seconds.")
    end: float = about("Seconds.")


@strawberry.type(description="One source's account of a video: the model's predictions, or a set of labels.")
class Run:
    id: strawberry.ID = about("Changes when the run is replaced.")
    source: str = about("`model`, or the label set's name. A resolved timeline has its sources, joined by `+`.")
    covers: list[str] = about("The facts that it records: instruments, counts, anatomy, boxes and actions.")
    names: list[str] = about("The classes that it looked for. It says nothing about the presence of any other.")
    instruments: list[str] = about("The instruments that it saw.")
    stills: bool = about("Whether its frames are unrelated pictures.")
    frame_count: int = about("How many frames it has.")
    seconds: float = about("How much time it spans.")
    created: str = about("When it was stored, in ISO 8601.")
    provenance: JSON = about("For the model: its weights and settings, and `stopped_at` if the file was cut short.")
    listed_run: strawberry.Private[records.Run]
    frames = strawberry.field(run_lists.frames, description="Its frames, in time order.")
    events = strawberry.field(run_lists.events, description="Its events that overlap the time, in order of start.")
    tracks = strawberry.field(run_lists.tracks, description="Its instrument tracks, in order of start.")

    @classmethod
    def of(cls, run: records.Run) -> "Run":
        shared = ("id", "source", "covers", "names", "instruments", "stills", "seconds", "created", "provenance")
        return cls(frame_count=run.frames, listed_run=run, **{name: getattr(run, name) for name in shared})

    @strawberry.field(description="The time that was labelled or processed. Outside it, nothing counts as absent.")
    def spans(self, info: Info) -> list[Interval]:
        return intervals_of(info, self.listed_run.spans)

    @strawberry.field(description="Its spans, split where the source of its frames changes.")
    def stretches(self, info: Info) -> list[Stretch]:
        found = info.context.counted(self.listed_run.stretches)
        return [Stretch(source=records.name_of(runs), start=start, end=end) for (start, end), runs in found]


@strawberry.type(description="One operation: its runs, phases and case metadata.")
class Video:
    id: strawberry.ID = about("By default, the file's stem.")
    duration: float = about("Seconds.")
    procedure: str = about("Such as `cholecystectomy`.")
    metadata: JSON = about("Case metadata, by field.")
    has_media: bool = about("Whether a video file or a folder of images is attached, so that frames have pictures.")
    record: strawberry.Private[records.Video]
    frames = strawberry.field(run_lists.frames, description="The current run's frames. For another, use `run`.")
    events = strawberry.field(run_lists.events, description="The current run's events. For another, use `run`.")
    tracks = strawberry.field(run_lists.tracks, description="The current run's tracks. For another, use `run`.")

    @classmethod
    def of(cls, video: records.Video) -> "Video":
        metadata: Any = video.metadata
        identifier = strawberry.ID(video.id)
        return cls(
            procedure=video.procedure,
            id=identifier,
            duration=video.duration,
            metadata=metadata,
            has_media=bool(video.parts),
            record=video,
        )

    @property
    def listed_run(self) -> records.Run | None:
        return self.record.current

    @strawberry.field(description="Its finished runs, at most one for each source.")
    def runs(self, info: Info) -> list[Run]:
        return info.context.counted([Run.of(run) for run in self.record.runs])

    @strawberry.field(description="One source's run. By default, the timeline that is resolved from them all.")
    def run(self, info: Info, source: Source = None) -> Run | None:
        info.context.snapshot.check_source(source)
        run = self.record.run_for(Need(), source) if picked(source) else self.record.current
        return Run.of(run) if run else None

    @strawberry.field(description="The sources that name phases.")
    def phase_sources(self) -> list[str]:
        return sorted(self.record.phase_sources)

    @strawberry.field(description="Its phases, in time order. A source with a run but no phases has the resolved ones.")
    def phases(
        self, info: Info, name: Annotated[str | None, argument("Only this phase.")] = None, source: Source = None
    ) -> list[Phase]:
        info.context.snapshot.check_source(source)
        name = name and known_phase(info.context.snapshot.catalogue, name)
        found = (phase for phase in with_phases_for(self.record, source).phase_segments if name in (None, phase.key))
        return info.context.counted([Phase(name=p.key, start=p.start, end=p.end, source=p.source) for p in found])

    @strawberry.field(description="Its whole timeline, in time order. Empty if the source says nothing of it.")
    async def segments(self, info: Info, source: Source = None) -> list[Segment]:
        context, video = info.context, self.record
        context.snapshot.check_source(source)

        def read() -> list[Segment]:
            context.spend(0)  # in the thread, so that reads which are still waiting stop with the budget
            found = context.counted(context.snapshot.segments(video.id, source))
            return [Segment(**segment._asdict()) for segment in found]

        is_silent = not (video.runs_from(source) or video.phases_from(source).phases or video.out_of_body)
        return [] if is_silent else await run_in_threadpool(read)

    @strawberry.field(description="The time outside the patient, which has no objects or pictures. Null if unknown.")
    def out_of_body(self, info: Info) -> list[Interval] | None:
        return None if self.record.out_of_body is None else intervals_of(info, self.record.out_of_body)

    @strawberry.field(description="The frame at a time: from the resolved timeline or one source. Null if it has none.")
    async def frame(self, info: Info, time: Time, source: Source = None) -> Frame | None:
        info.context.snapshot.check_source(source)
        run = self.record.shown_at(parse_time(time), source)
        graph = await info.context.frame(run, time) if run else None
        return Frame.of(run, graph) if run and graph else None

    @strawberry.field(description="Where its model run and its labels disagree, the longest first.")
    async def disagreements(
        self,
        info: Info,
        source: Annotated[str | None, argument("The label set. By default, the one that shares the most time.")] = None,
        first: First = 100,
    ) -> list[Disagreement]:
        check_size(first)
        info.context.snapshot.check_source(source)
        found = await info.context.disagreements(self.record, source)
        return info.context.counted([Disagreement.of(item) for item in found[:first]])
