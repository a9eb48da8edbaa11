"""Every command, Python call and GraphQL field, cold and warm, on a small store and on 480,000 frames.

Cold is the first use since Neo4j started, and warm is the median of the next ones. Arguments: words that choose
which rows to run.
"""

import json
import os
import random
import subprocess
import sys
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

import graphkb
from graphkb.analysis import Activity, Fact
from graphkb.gql.schema import schema
from graphkb.gql.web.explorer_files import FOLDER
from graphkb.qa.language.slots import SLOTS
from graphkb.qa.language.templates import templates
from graphkb.store.local import LocalServer

from full_store import LARGE, LONG_VIDEO, SMALL, full_store
from harness import COMMAND, Client, data_folder, seconds, serving

Rows = Iterator[tuple[str, Callable[[], Any]]]
_PATIENCE = 3.0  # seconds; a slower row is run only once more
_GRAPH = "objects { name box } relations { predicate subject { id } object { id } }"
_MATCHES = "{ nodes { video start end } }"
_GROUPS = "{ groups { key median cases { video value } } csv }"
QUERIES = {
    "videos": "videos { nodes { id duration metadata hasMedia outOfBody { start } phases { name } runs { seconds } } }",
    "videos.frame": f"videos {{ nodes {{ frame(time: $time) {{ {_GRAPH} }} }} }}",
    "videos.events": 'videos { nodes { events(verb: "cut", first: 20) { nodes { start end } } } }',
    "videos.tracks": "videos { nodes { tracks(first: 20) { nodes { name frames } } } }",
    "videos.frames": 'videos { nodes { frames(showing: ["scissors", "gut"], first: 5) { nodes { time } } } }',
    "videos.frames, none": 'videos { nodes { frames(showing: ["scissors", "hook"], first: 5) { nodes { time } } } }',
    "video.frames": f"video(id: $video) {{ frames(start: $time) {{ nodes {{ {_GRAPH} }} }} }}",
    "video.run": "video(id: $video) { run { provenance spans { end } events(first: 1000) { nodes { subject } } } }",
    "video.disagreements": f'video(id: "{LONG_VIDEO}") {{ disagreements {{ seconds modelOnly {{ start end }} }} }}',
    "frame": f"frame(video: $video, time: $time) {{ {_GRAPH} }}",
    "timeline": "timeline(video: $video) { lanes { subject starts ends scores } }",
    "search, events": f'search(pattern: [{{subject: "bipolar"}}, {{predicate: "retract"}}], gap: 2) {_MATCHES}',
    "search, placing": f'search(pattern: [{{subject: "hook", predicate: "within", object: "omentum"}}]) {_MATCHES}',
    "search, none": f'search(pattern: [{{subject: "liver", predicate: "above", object: "liver"}}]) {_MATCHES}',
    "search, tags": 'search(pattern: [{subject: "grasper", subjectTag: "a"}, {subject: "grasper", subjectTag: "b"}])'
    + _MATCHES,
    "order": 'order(first: {verb: "cut"}, second: {subject: "hook"}, order: WITHIN, seconds: 20) { count csv }',
    "statistics": f"statistics(activity: {{acting: true}}, measure: EPISODES, groupByPhase: true) {_GROUPS}",
    "ask, template": 'ask(question: "Which tools are present?", video: $video, time: $time) { text evidence }',
    "ask, free-form": 'ask(question: "so whats got hold of the GB", video: $video, time: $time) { text evidence }',
    "templates": "templates { id wording slots { name choices } }",
    "suggestQuestions": "suggestQuestions(video: $video, time: $time)",
    "vocabulary": "vocabulary { objects verbs phases sources metadataFields }",
    "jobs": "jobs { nodes { id status } }",
    "job": 'job(id: "none") { status }',
    "canIngest": "canIngest",
    "hasWorker": "hasWorker",
    "models": "models",
}
_ASKED_BY_LIST = {"runTemplate", "cypher"}
_TEMPLATE = """query($id: ID!, $slots: JSON, $video: ID, $time: Float) {
  runTemplate(id: $id, slots: $slots, video: $video, time: $time) { text evidence rows } }"""
_CYPHER = "query($query: String!, $values: JSON) { cypher(query: $query, parameters: $values, timeout: 30) { rows } }"


def moment(videos: int) -> dict[str, Any]:
    return {"video": f"case{random.randrange(videos - 1)}", "time": random.randrange(2000)}


def commands(videos: int, folder: Path) -> Rows:
    def run(line: str) -> None:
        values = moment(videos) | {"data": data_folder(), "folder": folder, "new": folder / str(random.random())}
        subprocess.run([*COMMAND, *line.format(**values).split("|")], check=True, capture_output=True)

    (folder / "cases.csv").write_text("video,bmi\n" + "".join(f"case{i},{20 + i % 9}\n" for i in range(videos - 1)))
    lines = [
        *"--help db|start db|status videos jobs templates worker|--until-empty".split(),
        "ask|Is the hook touching the liver?|--video|{video}|--at|{time}",
        "ask|median and IQR of time to first cut",
        "ask|so whats got hold of the GB|--video|{video}|--at|{time}",
        "cypher|MATCH (v:Video) RETURN v.id, v.duration",
        "export|scenes|{video}",
        "export|scenes|case1|-o|{folder}/scenes.jsonl",
        "export|events",
        "export|coco|{video}",
        "export|ssg-vqa|{video}|-o|{new}",
        "export|store|-o|{folder}/backup.gz",
        "questions|{video}|-o|{new}",
        "import|metadata|{folder}/cases.csv",
        "import|scenes|{folder}/scenes.jsonl|--id|copy",
        "import|cholect50|{data}/cholect50/labels/VID73.json|--id|copy",
        "import|cholect45|{data}/cholect45/triplet/VID02.txt|--id|copy",
        "ingest|{data}/clips/VID25_324.mp4|--id|clip|--force",
        "ingest|{data}/clips/VID25_324.mp4|--id|clip",
        "export|pictures|clip|-o|{new}",
        "demo|-o|{folder}",
    ]
    for line in lines:
        yield "graphkb " + line.replace("|", " ").replace("{folder}/", "").replace("{data}/", ""), partial(run, line)
    yield "graphkb delete, one of the imports", partial(run, "delete|copy")


def python_calls(videos: int) -> Rows:
    with graphkb.connect() as kb:
        yield "kb.videos", kb.videos
        yield "kb.frame", lambda: kb.frame(**moment(videos))
        yield "kb.scenes", lambda: list(kb.scenes(moment(videos)["video"]))
        yield "kb.events", lambda: kb.events(moment(videos)["video"])
        yield "kb.picture", lambda: kb.picture(LONG_VIDEO, moment(videos)["time"])
        yield "kb.ask", lambda: kb.ask("What is the grasper doing?", **moment(videos))
        yield "kb.search, all matches", lambda: kb.search([Fact("irrigator", "above", "liver")])
        yield "kb.statistics", lambda: kb.statistics(Activity("scissors"), by_field="level")
        yield "kb.order", lambda: kb.order(Activity(verbs=("clip",)), Activity(verbs=("cut",)))
        yield "kb.disagreements", kb.disagreements
        for video in {"copy", "clip", "synthetic"} & {video.id for video in kb.videos()}:
            kb.delete(video)


def graphql_fields(videos: int) -> Rows:
    timed = {name.split(",")[0].split(".")[0] for name in QUERIES} | _ASKED_BY_LIST
    assert timed == set(schema._schema.query_type.fields), "a field is not timed"

    def ask(body: str) -> None:
        values = moment(videos)
        client(f"{{ {body} }}".replace("$video", json.dumps(values["video"])).replace("$time", str(values["time"])), {})

    def change_a_job() -> None:
        job = client('mutation { ingest(path: "VID18_166.mp4", id: "clip") { id } }', {})["ingest"][0]
        for field in ("cancelJob", "retryJob", "cancelJob"):
            client(f"mutation($id: ID!) {{ {field}(id: $id) {{ status }} }}", job)

    def start_and_stop() -> None:
        with serving() as port:
            Client(port)("{ canIngest }", {})

    yield "graphkb serve, to its first reply", start_and_stop
    LocalServer().stop()
    os.environ.update(GRAPHKB_MEDIA_ROOT=str(data_folder() / "clips"), GRAPHKB_NO_WORKER="1")
    with serving() as port:
        client = Client(port)
        yield "ingest, cancelJob, retryJob and cancelJob", change_a_job
        for name, body in QUERIES.items():
            yield name, partial(ask, body)
        for template in templates():
            values = {"id": template.id, "slots": {name: SLOTS[name].example for name in template.forms[0].slots}}
            yield f"runTemplate {template.id}", lambda values=values: client(_TEMPLATE, values | moment(videos))
        for section in json.loads((FOLDER / "console/cookbook.json").read_text()):
            for example in section["examples"]:
                query = example["query"]
                yield (
                    f"cypher {example['title']}",
                    lambda q=query: client(_CYPHER, {"query": q, "values": moment(videos)}),
                )


def measure(rows: Rows, words: tuple[str, ...]) -> None:
    for name, work in rows:
        if not words or any(word in name for word in words):
            cold = seconds(work)
            repeats = 0 if cold > 10 * _PATIENCE or "delete" in name else 1 if cold > _PATIENCE else 3
            warm = f"{1000 * median(seconds(work) for _ in range(repeats)):8.0f}" if repeats else ""
            print(f"{name[:66]:66}  {1000 * cold:8.0f}  {warm}", flush=True)


def main(*words: str) -> None:
    for videos in (SMALL, LARGE):
        with full_store(videos), TemporaryDirectory() as folder:
            print(f"\n{f'{videos} videos':66}   cold ms   warm ms")
            for rows in (commands(videos, Path(folder)), python_calls(videos), graphql_fields(videos)):
                LocalServer().stop()
                measure(rows, words)


if __name__ == "__main__":
    main(*sys.argv[1:])
