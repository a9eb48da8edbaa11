"""The Python front. Heavy parts are imported when they are first used."""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphkb.analysis import Activity, Cohort, Fact, Measure, Order
from graphkb.analysis.cohort import Exclusion, Moment
from graphkb.analysis.disagreement import Disagreement, disagreements
from graphkb.analysis.order import OrderedCase, order_in_time
from graphkb.analysis.search import Search
from graphkb.analysis.statistics import Statistics, cohort_statistics
from graphkb.errors import InputError, NotFoundError
from graphkb.qa import ask as asking
from graphkb.qa.answer import Answer
from graphkb.records import Event, Run, Track, Video
from graphkb.scene import SceneGraph
from graphkb.store import console
from graphkb.store.store import Store
from graphkb.times import format_time, parse_time

if TYPE_CHECKING:
    from graphkb.ingest.importing import Imported
    from graphkb.models.predictor import Predictor
    from graphkb.qa.dataset import Summary

log = logging.getLogger(__name__)
PathLike = str | Path


class KnowledgeBase:
    """A connection to the store. A time is seconds, "mm:ss" or "hh:mm:ss"."""

    def __init__(self, home: PathLike | None = None) -> None:
        self.store = Store(Path(home).expanduser().resolve() if home else None)
        self._console = console.Console(self.store.connection.address)
        self._predictors: dict[tuple[str, str], Predictor] = {}

    def __enter__(self) -> KnowledgeBase:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """The server stays up for the next command. `graphkb db stop` ends it."""
        self._console.close()
        self.store.close()

    def ingest(
        self,
        paths: PathLike | Sequence[PathLike],
        id: str | None = None,
        *,
        fps: float | str | None = None,
        stills: bool = False,
        image_rate: float | None = None,
        device: str = "auto",
        min_score: float | None = None,
        model: PathLike = "auto",
        progress: Callable[[str, int, int], None] | None = None,
        finished: Callable[[Run], None] | None = None,
    ) -> list[Run]:
        """Run the models on videos, folders of videos or folders of images. A bad file does not stop the rest."""
        from graphkb.ingest import media, pipeline

        settings = pipeline.Settings.from_options(fps, stills, min_score, image_rate)
        found = media.find_media(map(Path, [paths] if isinstance(paths, str | Path) else paths))
        if id is not None and len(found) > 1:
            raise InputError(f"An id names one video, but {len(found)} were given.")
        predictor, runs, failures = self._predictor(str(model), device), [], []
        for path in found:
            try:
                runs.append(pipeline.ingest(self.store, predictor, path, id, settings, progress))
            except InputError as error:
                failures.append(str(error))
            else:
                if finished:
                    finished(runs[-1])
        if failures:
            count = f"{len(failures)} of {len(found)} videos failed:\n" if len(found) > 1 else ""
            raise InputError(count + "\n".join(failures))
        return runs

    def import_files(
        self, format: str, path: PathLike, id: str | None = None, fps: float | None = None, id_column: str | None = None
    ) -> Imported:
        from graphkb.ingest.importing import import_files

        return import_files(self.store, format, Path(path), id, fps, id_column)

    def export(self, format: str, output: PathLike, videos: Sequence[str] = (), source: str | None = None) -> None:
        from graphkb.ingest.exporting import export_to

        export_to(self.store, format, _listed(videos), source, Path(output))

    def export_text(self, format: str, videos: Sequence[str] = (), source: str | None = None) -> Iterator[str]:
        from graphkb.ingest.exporting import export_text

        return export_text(self.store, format, _listed(videos), source)

    def delete(self, video: str) -> None:
        self.store.delete(video)

    def videos(self) -> list[Video]:
        return list(self.store.snapshot().videos)

    def scenes(self, video: str, source: str | None = None) -> Iterator[SceneGraph]:
        return self.store.stream(lambda snapshot: snapshot.scenes(snapshot.run(video, source)))

    def frame(self, video: str, time: float | str, source: str | None = None) -> SceneGraph:
        return self.store.read(lambda snapshot: snapshot.frame(video, parse_time(time), source)[1])

    def events(self, video: str, source: str | None = None) -> list[Event]:
        return self.store.read(lambda snapshot: snapshot.events([snapshot.run(video, source)])[0])

    def tracks(self, video: str, source: str | None = None) -> list[Track]:
        return self.store.read(lambda snapshot: snapshot.tracks([snapshot.run(video, source)])[0])

    def picture(
        self, video: str, time: float | str, overlay: bool = True, source: str | None = None, format: str = "JPEG"
    ) -> bytes:
        from graphkb.ingest import media
        from graphkb.ingest.overlay import encode

        scene = self.frame(video, time, source) if overlay else None
        opened = media.reopen(self.store.media, self.store.snapshot().video(video))
        seconds = scene.time if scene else parse_time(time)
        try:
            return encode(opened.picture(seconds), scene, format)
        except InputError as error:  # its message may name the file
            raise NotFoundError(f"{video} has no picture at {format_time(seconds)}.") from error

    def ask(
        self,
        question: str,
        video: str | None = None,
        time: float | str | None = None,
        engine: str = "auto",
        source: str | None = None,
        wording: str = "english",
    ) -> Answer:
        return self.store.read(lambda snapshot: asking.ask(snapshot, question, video, time, engine, source, wording))

    def run_template(
        self,
        id: str,
        slots: Mapping[str, Any] | None = None,
        video: str | None = None,
        time: float | str | None = None,
        source: str | None = None,
    ) -> Answer:
        return self.store.read(lambda snapshot: asking.run_template(snapshot, id, slots or {}, video, time, source))

    def cypher(
        self,
        query: str,
        parameters: dict[str, Any] | None = None,
        limit: int = console.DEFAULT_ROWS,
        timeout: float = console.DEFAULT_SECONDS,
    ) -> console.CypherResult:
        """Read-only."""
        return self._console.run(query, parameters, limit, timeout)

    def search(self, facts: Sequence[Fact], limit: int | None = None, **options: Any) -> list[Moment]:
        """Options: cohort, phase, min_score, gap and min_length."""
        return self.store.read(lambda snapshot: list(islice(Search(snapshot, facts, **options).moments(), limit)))

    def order(
        self, first: Activity, second: Activity, order: Order = Order.BEFORE, **options: Any
    ) -> tuple[list[OrderedCase], list[Exclusion]]:
        """Options: seconds, cohort and min_score."""
        return self.store.read(lambda snapshot: order_in_time(snapshot, first, second, order, **options))

    def statistics(self, activity: Activity | None, measure: Measure = Measure.DURATION, **options: Any) -> Statistics:
        """Options: cohort, phases, by_phase, by_field, min_score and include_partial."""
        return self.store.read(lambda snapshot: cohort_statistics(snapshot, activity, measure, **options))

    def disagreements(self, videos: Sequence[str] = (), source: str | None = None) -> list[Disagreement]:
        cohort = Cohort(_listed(videos) or None, source=source)
        return self.store.read(lambda snapshot: disagreements(snapshot, cohort.videos(snapshot), source))

    def questions(self, output: PathLike, videos: Sequence[str] = (), **options: Any) -> Summary:
        """Options: source, seed, per_frame and frames."""
        from graphkb.qa.dataset import write_dataset

        (summary,) = self.store.stream(lambda view: [write_dataset(view, Path(output), _listed(videos), **options)])
        return summary

    def _predictor(self, model: str, device: str) -> Predictor:
        from graphkb.models.predictor import Predictor

        if (model, device) not in self._predictors:
            predictor = self._predictors[model, device] = Predictor(model, device)
            log.info("Using the %s model on %s.", predictor.name, "CUDA" if predictor.device == "cuda" else "the CPU")
        return self._predictors[model, device]


def _listed(videos: Sequence[str]) -> list[str]:
    return [videos] if isinstance(videos, str) else list(videos)
