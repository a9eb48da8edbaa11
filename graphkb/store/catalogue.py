"""Videos with their runs, phases and metadata, to and from their nodes."""

import json
from typing import Any

from graphkb.intervals import Interval
from graphkb.records import Part, Phase, Run, Video, natural_order
from graphkb.store.schema import METADATA_PREFIX

_VIDEO = """
RETURN v.key, properties(v),
  [(v)-[:HAS_RUN]->(r) | properties(r)],
  [(v)-[link:HAS_PHASE|HAS_SPARE_PHASE]->(p) | [p.start, p.name, p.end, p.source, type(link)]],
  [(v)-[:HAS_PART]->(p) | [p.order, p.offset, p.hash]]
"""
VIDEOS = "MATCH (v:Video) WHERE v.key IN $keys" + _VIDEO


def video_from(properties: dict[str, Any], runs: list[dict], phases: list[list], parts: list[list]) -> Video:
    metadata = sorted(item for item in properties.items() if item[0].startswith(METADATA_PREFIX))
    return Video(
        id=properties["id"],
        duration=properties.get("duration", 0.0),
        media_duration=properties.get("media_duration"),
        out_of_body=paired(properties["out_of_body"]) if "out_of_body" in properties else None,
        metadata={name.removeprefix(METADATA_PREFIX): value for name, value in metadata},
        runs=sorted((_run_from(properties["id"], run) for run in runs), key=lambda run: run.source),
        phases=[Phase(name, start, end) for start, name, end, _, link in sorted(phases) if link == "HAS_PHASE"],
        phase_sources={
            source: [Phase(name, start, end) for start, name, end, own, _ in sorted(phases) if own == source]
            for source in sorted({phase[3] for phase in phases})
        },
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
        "spans": flat(run.spans),
        "out_of_body": flat(run.out_of_body),
        "seconds": run.seconds,
        "event_keys": run.event_keys,
        "instruments": run.instruments,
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
        out_of_body=paired(node.get("out_of_body", [])),
        **{name: node[name] for name in plain},
    )
