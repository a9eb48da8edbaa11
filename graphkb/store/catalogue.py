"""Videos with their runs, phases and metadata, to and from their nodes."""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from graphkb.intervals import Interval
from graphkb.procedures import Procedure, default_procedure
from graphkb.records import JOINER, MODEL, Part, Run, Video, natural_order
from graphkb.store.schema import METADATA_PREFIX
from graphkb.timeline.segments import Segment, in_order

VIDEOS = f"""
MATCH (v:Video) WHERE v.key IN $keys
RETURN v.key, properties(v),
  [(v)-[link:HAS_RUN|KEEPS]->(r) | [type(link), properties(r)]],
  head([(v)-[:CURRENT]->(r) | CASE WHEN r.source CONTAINS '{JOINER}' THEN properties(r) ELSE r.id END]),
  [(v)-[link:HAS_PHASE|HAS_SPARE_PHASE]->(p) | [type(link), p.name, p.start, p.end, coalesce(p.score, 1.0), p.source]],
  [(v)-[:HAS_PART]->(p) | [p.order, p.offset, p.hash]]
"""
_MOST_COHORTS = 100  # whose vocabularies are remembered
PROCEDURES = "MATCH (p:Procedure) RETURN p.definition"


class Catalogue:
    """The videos at one revision of the store, shared by every request until the next."""

    def __init__(self, videos: dict[str, Video], procedures: Iterable[Procedure] = ()) -> None:
        self.by_key = dict(sorted(videos.items(), key=lambda item: natural_order(item[0])))
        self.videos = list(self.by_key.values())
        self.runs = [run for video in self.videos for run in video.runs]
        self.procedures = {each.name: each for each in (default_procedure(), *procedures)}
        self._vocabularies: dict[tuple[str, ...], Procedure] = {}

    @cached_property
    def sources(self) -> set[str]:
        return {MODEL, *(run.source for run in self.runs), *(name for v in self.videos for name in v.phase_sources)}

    @cached_property
    def vocabulary(self) -> Procedure:
        """Every name that can be asked about in this store."""
        return self.vocabulary_of(self.videos)

    def vocabulary_of(self, videos: list[Video]) -> Procedure:
        """The terms of the videos' procedures, and any further names that their labels or models brought.

        Further phases come in the order in which they usually start.
        """
        key = tuple(video.id for video in videos)
        if (found := self._vocabularies.get(key)) is None:
            used = {video.procedure for video in videos}
            first, *others = [each for each in self.procedures.values() if each.name in used] or [default_procedure()]
            found = first.joined(others).with_names(**_names_in(videos))
            if len(self._vocabularies) < len(self.videos) + _MOST_COHORTS:
                self._vocabularies[key] = found
        return found

    @property
    def verbs(self) -> set[str]:
        return set(self.vocabulary.verbs)

    @cached_property
    def metadata_fields(self) -> set[str]:
        return {name for video in self.videos for name in video.metadata}


def _names_in(videos: list[Video]) -> dict[str, list[str]]:
    runs = [run for video in videos for run in video.recorded]
    keys = [key.split(",") for key in {key for run in runs for key in run.event_keys}]
    instruments = {name for run in runs for name in run.instruments}
    objects = {name for key in keys for name in key[::2]} | {name for run in runs for name in run.names}
    starts = defaultdict(list)
    for video in videos:
        for phases in video.phase_sources.values():
            for name, start in {phase.key: phase.start for phase in reversed(phases)}.items():
                starts[name].append(start / (video.duration or 1))
    return {
        "instruments": sorted(instruments),
        "anatomy": sorted(objects - instruments),
        "verbs": sorted({key[1] for key in keys if len(key) > 1}),
        "phases": sorted(starts, key=lambda name: (sum(starts[name]) / len(starts[name]), name)),
    }


def procedure_from(definition: str) -> Procedure:
    return Procedure.from_record(json.loads(definition))


def video_from(
    properties: dict[str, Any], links: list[list], current: dict | str | None, phases: list[list], parts: list[list]
) -> Video:
    def phases_by(wanted: str) -> list[Segment]:
        return in_order(Segment("phase", *phase) for link, *phase in phases if link == wanted)

    metadata = sorted(item for item in properties.items() if item[0].startswith(METADATA_PREFIX))
    runs = sorted(((link, _run_from(properties["id"], node)) for link, node in links), key=lambda pair: pair[1].source)
    video = Video(
        id=properties["id"],
        duration=properties.get("duration", 0.0),
        media_duration=properties.get("media_duration"),
        out_of_body=paired(properties["out_of_body"]) if "out_of_body" in properties else None,
        procedure=properties.get("procedure") or default_procedure().name,
        metadata={name.removeprefix(METADATA_PREFIX): value for name, value in metadata},
        runs=[run for link, run in runs if link == "HAS_RUN"],
        recorded=[run for _, run in runs if not run.made_from],
        phase_segments=phases_by("HAS_PHASE"),
        overruled_phases=phases_by("HAS_SPARE_PHASE"),
        parts=sorted(Part(*part) for part in parts),
    )
    if isinstance(current, dict):
        video.current = _run_from(video.id, current)
        by_source = {run.source: run for run in video.runs}
        video.current.layers = [by_source[name] for name in video.current.source.split(JOINER) if name in by_source]
    else:
        video.current = next((run for run in video.runs if run.id == current), None)
    return video


def run_properties(run: Run) -> dict[str, Any]:
    """A property cannot nest, so spans are flat (start, end, start, ...) and provenance is JSON."""
    return {
        "source": run.source,
        "covers": run.covers,
        "names": run.names,
        "stills": run.stills,
        "provenance": json.dumps(run.provenance),
        "created": run.created,
        "frames": run.frames,
        "spans": flat(run.spans),
        "erased": flat(run.erased) or None,
        "seconds": run.seconds,
        "event_keys": run.event_keys,
        "instruments": run.instruments,
        "made_from": run.made_from,
    }


def flat(times: list[Interval]) -> list[float]:
    return [float(edge) for interval in times for edge in interval]


def paired(edges: list[float]) -> list[Interval]:
    return list(zip(edges[::2], edges[1::2], strict=True))


def _run_from(video: str, node: dict[str, Any]) -> Run:
    plain = ("id", "source", "covers", "names", "stills", "created", "frames", "event_keys", "instruments")
    return Run(
        video=video,
        provenance=json.loads(node["provenance"]),
        spans=paired(node["spans"]),
        erased=paired(node.get("erased", [])),
        made_from=node.get("made_from"),
        **{name: node[name] for name in plain},
    )
