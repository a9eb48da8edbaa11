"""The Python front. Heavy parts are imported when they are first used."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, closing
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphkb.analysis import Activity, Cohort, Fact, Measure, Order
from graphkb.analysis.accuracy import TimelineReport, score_timelines
from graphkb.analysis.cohort import Exclusion
from graphkb.analysis.conditions import known_field
from graphkb.analysis.disagreement import Disagreement, disagreements
from graphkb.analysis.order import OrderedCase, order_in_time
from graphkb.analysis.search import Matches, Search
from graphkb.analysis.statistics import Statistics, cohort_statistics
from graphkb.errors import InputError
from graphkb.names import check_known
from graphkb.procedures import Procedure
from graphkb.qa import ask as asking
from graphkb.qa.answer import Answer
from graphkb.records import Event, Job, JobStatus, Run, Video
from graphkb.scene import SceneGraph
from graphkb.store.cypher import console
from graphkb.store.store import Store
from graphkb.timeline.segments import Segment, Track
from graphkb.times import parse_time

if TYPE_CHECKING:
    from graphkb.ingest.importing import Imported
    from graphkb.ingest.jobs.worker import Worker
    from graphkb.ingest.media.pictures import Pictures
    from graphkb.ingest.pipeline import Progress
    from graphkb.qa.generation.dataset import Summary
    from graphkb.qa.learned.engine import Engine
    from graphkb.store.snapshot import Snapshot

PathLike = str | Path


class KnowledgeBase:
    """A connection to the store. A time is seconds, "mm:ss" or "hh:mm:ss"."""

    def __init__(self, home: PathLike | None = None) -> None:
        self.store = Store(Path(home).expanduser().resolve() if home else None)
        self._console = console.Console(self.store.connection)
        self._opened = ExitStack()

    def __enter__(self) -> KnowledgeBase:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """The server stays up for the next command. `graphkb db stop` ends it."""
        self._opened.close()
        self._console.close()
        self.store.close()

    def ingest(
        self,
        paths: PathLike | Sequence[PathLike],
        id: str | None = None,
        *,
        fps: float | str | None = None,
        stills: bool | None = None,
        image_rate: float | None = None,
        device: str = "auto",
        min_score: float | str | None = None,
        model: PathLike = "auto",
        relations: str | None = None,
        procedure: PathLike | None = None,
        join: bool = False,
        force: bool = False,
        ray: str | None = None,
        progress: Progress | None = None,
        finished: Callable[[Run], None] | None = None,
    ) -> list[Run]:
        """Run the models on videos, folders of videos or folders of images. A bad file does not stop the rest.

        A run of the same media is kept, unless forced or an option is given that differs from it.
        ray: the address of a Ray cluster to do the work.
        """
        from graphkb.ingest.jobs import batch, orders, running
        from graphkb.ingest.settings import Settings

        chosen: dict[str, Any] = {"device": device, "relations": relations, "stills": stills, "min_score": min_score}
        chosen["procedure"] = orders.procedure_record(self.store, procedure)
        settings = Settings.from_options(fps, image_rate, model, force=force, **chosen)
        wanted = orders.orders_for(_paths(paths), id, settings, join)
        if ray is None:
            self._worker.check(settings)
            return self.finish(orders.submit(self.store, wanted), progress, finished)
        from graphkb.ingest.jobs.cluster import Cluster

        with Cluster(self.store, settings, progress).started(ray, wanted) as cluster:
            jobs = orders.submit(self.store, wanted)
            return batch.collect(self.store, jobs, running.see_through(self.store, jobs, cluster.work), finished)

    def submit(
        self, paths: PathLike | Sequence[PathLike], id: str | None = None, *, join: bool = False, **options: Any
    ) -> list[Job]:
        """Only queue the jobs, for a worker or `finish` to run. The options are those of `ingest`."""
        from graphkb.ingest.jobs import orders
        from graphkb.ingest.settings import Settings

        options["procedure"] = orders.procedure_record(self.store, options.get("procedure"))
        return orders.submit(self.store, orders.orders_for(_paths(paths), id, Settings.from_options(**options), join))

    def finish(
        self, jobs: list[Job], progress: Progress | None = None, finished: Callable[[Run], None] | None = None
    ) -> list[Run]:
        """Run these jobs here, and wait for any that another worker has taken."""
        from graphkb.ingest.jobs import batch, running

        run = partial(self._worker.run, progress=progress)
        work = partial(running.run_next, self.store, run, if_stopped=JobStatus.CANCELLED)
        return batch.collect(self.store, jobs, running.see_through(self.store, jobs, work), finished)

    def work(self, until_empty: bool = False) -> Iterator[Job]:
        """Be a worker: run any queued job, and yield it when it has ended."""
        from graphkb.ingest.jobs.running import serve_queue

        return serve_queue(self.store, self._worker.run, until_empty)

    def jobs(self, status: str | None = None) -> list[Job]:
        """The newest first."""
        known = [each.value for each in JobStatus]
        wanted = None if status is None else [JobStatus(check_known(status.lower(), known, "status"))]
        return self.store.jobs.find(statuses=wanted)

    def cancel(self, job: str) -> Job:
        self.store.jobs.cancel([job])
        return self.store.jobs.get(job)

    def retry(self, job: str, replace: bool = False) -> Job:
        """Queue a failed, cancelled or partial job again. replace: even if another run was stored since."""
        return self.store.jobs.retry(job, replace)

    def dismiss(self, job: str) -> Job:
        """Remove a job that has ended. Its video's run stays."""
        return self.store.jobs.dismiss(job)

    def import_files(
        self,
        format: str,
        path: PathLike,
        id: str | None = None,
        fps: float | None = None,
        id_column: str | None = None,
        replace: bool = False,
        **options: Any,
    ) -> Imported:
        from graphkb.ingest.importing import import_files

        return import_files(self.store, format, Path(path), id, fps, id_column, replace, **options)

    def export(self, format: str, output: PathLike, videos: Sequence[str] = (), source: str | None = None) -> None:
        from graphkb.ingest.exporting import export_to

        export_to(self.store, format, _listed(videos), source, Path(output))

    def export_text(self, format: str, videos: Sequence[str] = (), source: str | None = None) -> Iterator[str]:
        from graphkb.ingest.exporting import export_text

        return export_text(self.store, format, _listed(videos), source)

    def delete(self, video: str) -> None:
        self.store.delete(video)

    def delete_field(self, field: str) -> None:
        """Remove a metadata field from every video."""
        name = known_field(self.store.snapshot().catalogue, field)
        with self.store.update() as update:
            for video in self.videos():
                if name in video.metadata:
                    update.remove_metadata(video.id, name)

    def procedures(self) -> list[Procedure]:
        """The default one, and those that were stored with a video."""
        return list(self.store.snapshot().catalogue.procedures.values())

    def videos(self) -> list[Video]:
        return list(self.store.snapshot().videos)

    def scenes(self, video: str, source: str | None = None) -> Iterator[SceneGraph]:
        return self.store.stream(lambda snapshot: snapshot.scenes(snapshot.run(video, source)))

    def frame(self, video: str, time: float | str, source: str | None = None) -> SceneGraph:
        return self.store.read(lambda snapshot: snapshot.frame(video, parse_time(time), source)[1])

    def events(self, video: str, source: str | None = None) -> list[Event]:
        return [Event.of(each) for each in self.segments(video, source) if each.kind in ("presence", "action")]

    def segments(self, video: str, source: str | None = None) -> list[Segment]:
        """The resolved timeline, or one source's: presences, actions, phases and out-of-body time."""
        return self.store.read(lambda snapshot: snapshot.segments(video, source))

    def tracks(self, video: str, source: str | None = None) -> list[Track]:
        return self.store.read(lambda snapshot: snapshot.tracks([snapshot.run(video, source)])[0])

    def picture(
        self,
        video: str,
        time: float | str,
        overlay: bool = True,
        source: str | None = None,
        format: str = "JPEG",
        width: int | None = None,
    ) -> bytes:
        """width: shrink it to this many pixels, if it is wider."""
        from graphkb.ingest.media.overlay import encode
        from graphkb.ingest.media.pictures import Withheld

        if width is not None and width < 1:
            raise InputError(f"A picture's width is at least 1, not {width}.")

        def read(snapshot: Snapshot) -> bytes:
            scene = snapshot.frame(video, parse_time(time), source)[1] if overlay else None
            if scene and scene.hidden == "out_of_body":
                raise Withheld(snapshot.video(video), parse_time(time))
            image = self._pictures.read(snapshot, video, scene.time if scene else parse_time(time), width)
            return encode(image, scene, format)

        return self.store.read(read)

    def ask(
        self,
        question: str,
        video: str | None = None,
        time: float | str | None = None,
        engine: str = "auto",
        source: str | None = None,
        wording: str = "english",
        procedure: str | None = None,
    ) -> Answer:
        options = (engine, source, wording, _question_engine, procedure)
        return self.store.read(lambda snapshot: asking.ask(snapshot, question, video, time, *options))

    def run_template(
        self,
        id: str,
        slots: Mapping[str, Any] | None = None,
        video: str | None = None,
        time: float | str | None = None,
        source: str | None = None,
        procedure: str | None = None,
    ) -> Answer:
        options = (video, time, source, procedure)
        return self.store.read(lambda snapshot: asking.run_template(snapshot, id, slots or {}, *options))

    def cypher(
        self,
        query: str,
        parameters: dict[str, Any] | None = None,
        limit: int = console.DEFAULT_ROWS,
        timeout: float = console.DEFAULT_SECONDS,
    ) -> console.CypherResult:
        """Read-only."""
        return self._console.run(query, parameters, limit, timeout)

    def search(self, facts: Sequence[Fact], limit: int | None = None, **options: Any) -> Matches:
        """A list of moments, whose `excluded` has the cases that could not be searched.

        Options: cohort, phase, min_score, gap and min_length.
        """
        return self.store.read(lambda snapshot: Search(snapshot, facts, **options).first(limit))

    def order(
        self, first: Activity, second: Activity, order: Order = Order.BEFORE, **options: Any
    ) -> tuple[list[OrderedCase], list[Exclusion]]:
        """Options: seconds, cohort, min_score and include_partial."""
        return self.store.read(lambda snapshot: order_in_time(snapshot, first, second, order, **options))

    def statistics(self, activity: Activity | None, measure: Measure = Measure.DURATION, **options: Any) -> Statistics:
        """Options: cohort, phases, by_phase, by_field, min_score and include_partial."""
        return self.store.read(lambda snapshot: cohort_statistics(snapshot, activity, measure, **options))

    def disagreements(self, videos: Sequence[str] = (), source: str | None = None) -> list[Disagreement]:
        cohort = Cohort(_listed(videos) or None, source=source)
        return self.store.read(lambda snapshot: disagreements(snapshot, cohort.videos(snapshot), source))

    def eval_timeline(
        self,
        videos: Sequence[str] = (),
        source: str | None = None,
        output: PathLike | None = None,
        models: PathLike | Sequence[PathLike] = (),
    ) -> TimelineReport:
        """Score the model's timeline against each source of labels, or one.

        output: a folder for the plots. models: the folders of your own models, which say what they trained on.
        """
        from graphkb.models.evaluation.timeline import training_record, write_plots

        cohort, trained_on = Cohort(_listed(videos) or None, source=source), training_record(_paths(models))
        report = self.store.read(lambda view: score_timelines(view, cohort.videos(view), source, trained_on))
        if output:
            write_plots(report, Path(output))
        return report

    def questions(self, output: PathLike, videos: Sequence[str] = (), **options: Any) -> Summary:
        """Options: source, seed, per_frame and frames."""
        from graphkb.qa.generation.dataset import write_dataset

        (summary,) = self.store.stream(lambda view: [write_dataset(view, Path(output), _listed(videos), **options)])
        return summary

    @cached_property
    def _worker(self) -> Worker:
        from graphkb.ingest.jobs.worker import Worker

        return Worker(self.store)

    @cached_property
    def _pictures(self) -> Pictures:
        from graphkb.ingest.media.pictures import Pictures

        return self._opened.enter_context(closing(Pictures(self.store.media)))


def _question_engine() -> Engine:
    from graphkb.models.vqa.loading import shared_engine

    return shared_engine()


def _paths(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    return [Path(path) for path in ([paths] if isinstance(paths, str | Path) else paths)]


def _listed(videos: Sequence[str]) -> list[str]:
    return [videos] if isinstance(videos, str) else list(videos)
