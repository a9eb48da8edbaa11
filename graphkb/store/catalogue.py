"""Videos with their runs, phases and metadata, to and from their nodes."""

import json
from typing import Any

from graphkb.records import Part, Phase, Run, Video, natural_order
from graphkb.store.schema import METADATA_PREFIX

_VIDEO = """
RETURN v.key, properties(v),
  [(v)-[:HAS_RUN]->(r) | properties(r)],
  [(v)-[:HAS_PHASE]->(p) | [p.name, p.start, p.end]],
  [(v)-[:HAS_PART]->(p) | [p.order, p.offset, p.hash]]
"""
VIDEOS = "MATCH (v:Video) WHERE v.key IN $keys" + _VIDEO


def video_from(properties: dict[str, Any], runs: list[dict], phases: list[list], parts: list[list]) -> Video:
    metadata = sorted(item for item in properties.items() if item[0].startswith(METADATA_PREFIX))
    return Video(
        id=properties["id"],
        duration=properties.get("duration", 0.0),
        media_duration=properties.get("media_duration"),
        metadata={name.removeprefix(METADATA_PREFIX): value for name, value in metadata},
        runs=sorted((_run_from(properties["id"], run) for run in runs), key=lambda run: run.source),
        phases=sorted((Phase(*phase) for phase in phases), key=lambda phase: phase.start),
        parts=sorted(Part(*part) for part in parts),
    )


def in_order(videos: dict[str, Video]) -> dict[str, Video]:
    return dict(sorted(videos.items(), key=lambda item: natural_order(item[0])))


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
        "spans": [edge for span in run.spans for edge in span],
        "seconds": run.seconds,
        "event_keys": run.event_keys,
        "instruments": run.instruments,
    }


def _run_from(video: str, node: dict[str, Any]) -> Run:
    plain = ("id", "source", "covers", "names", "stills", "created", "frames", "event_keys", "instruments")
    return Run(
        video=video,
        provenance=json.loads(node["provenance"]),
        spans=list(zip(node["spans"][::2], node["spans"][1::2], strict=True)),
        **{name: node[name] for name in plain},
    )
