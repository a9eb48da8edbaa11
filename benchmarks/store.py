"""Writes, GraphQL and questions on 20 and then 200 operations, and 32 clients during an import."""

import argparse
import json
import random
import subprocess
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from typing import Any

from neo4j import ManagedTransaction
from starlette.testclient import TestClient

from graphkb.api import KnowledgeBase
from graphkb.gql.web.app import create_app
from graphkb.ingest.formats.scenes import to_record
from graphkb.records import Run
from graphkb.scene import SceneGraph
from graphkb.store.schema import LABELS

import cohort
from harness import AUTHORIZED, COMMAND, TOKEN, Client, fresh_store, milliseconds, seconds, serving

Variables = Callable[[random.Random, int], dict[str, Any]]
INSTRUMENTS = ["grasper", "hook", "bipolar", "clipper", "scissors", "irrigator"]
ACTIVITIES = [{"subject": name} for name in INSTRUMENTS] + [
    {"verb": "clip"},
    {"verb": "dissect", "target": "gallbladder"},
]
ACTIONS = [("hook", "dissect", "cystic_duct"), ("clipper", "clip", "cystic_artery"), ("bipolar", "coagulate", "liver")]
FRAME_QUESTIONS = [
    "What is the grasper doing?",
    "Which tools are present?",
    "How many anatomys are left of the grasper?",
]
COHORT_QUESTIONS = ["median and IQR of time to first clip", "top 10 cases by coagulation time on the liver"]
SEARCH = "query($pattern: [Fact!]!) { search(pattern: $pattern) { nodes { video start end } } }"
ASK = (
    "query($q: String!, $video: ID, $time: Float) { ask(question: $q, "
    "video: $video, time: $time) { answer confidence } }"
)


def moment(chance: random.Random, videos: int) -> dict[str, Any]:
    return {"video": f"case{chance.randrange(videos)}", "time": chance.randrange(cohort.FRAMES)}


def fact(*parts: str) -> dict[str, str]:
    return dict(zip(("subject", "predicate", "object"), parts, strict=True))


REQUESTS: dict[str, tuple[int, str, Variables]] = {
    "a frame's graph": (
        400,
        "query($video: ID!, $time: Float!) { frame(video: $video, time: $time) {"
        " objects { id name box score } relations { subject { id } predicate object { id } score } } }",
        moment,
    ),
    "a frame question": (400, ASK, lambda chance, n: moment(chance, n) | {"q": chance.choice(FRAME_QUESTIONS)}),
    "a cohort statistic": (
        100,
        'query($a: Activity) { statistics(activity: $a, groupBy: "level") { groups { key denominator median iqr } } }',
        lambda chance, _: {"a": chance.choice(ACTIVITIES)},
    ),
    "a statistic by phase": (
        100,
        "query($a: Activity) { statistics(activity: $a, groupByPhase: "
        "true) { groups { key denominator median iqr } } }",
        lambda chance, _: {"a": chance.choice(ACTIVITIES)},
    ),
    "a cohort question": (60, ASK, lambda chance, _: {"q": chance.choice(COHORT_QUESTIONS)}),
    "an event search": (100, SEARCH, lambda chance, _: {"pattern": [fact(*chance.choice(ACTIONS))]}),
    "a spatial search": (
        60,
        SEARCH,
        lambda chance, _: {"pattern": [fact(*chance.choice(ACTIONS)), fact("grasper", "left_of", "gallbladder")]},
    ),
    "the same, never matching": (
        10,
        SEARCH,
        lambda chance, _: {"pattern": [fact(*chance.choice(ACTIONS)), fact("gallbladder", "left_of", "gallbladder")]},
    ),
}


def write_naively(transaction: ManagedTransaction, scene: SceneGraph) -> None:
    """The usual first attempt: a MERGE for each node and edge, every one of them served by an index."""
    frame = "(f:Frame {run: 'naive', time: $time})"
    transaction.run(f"MERGE {frame} SET f.video = 'naive', f.duration = 1.0", time=scene.time)
    for i, item in enumerate(scene.objects):
        properties = {"name": item.name, "box": item.box, "score": item.score, "location": item.location}
        statement = f"MATCH {frame} MERGE (f)-[:SHOWS]->(o:{LABELS[item.kind]} {{index: $i}}) SET o += $properties"
        transaction.run(statement, time=scene.time, i=i, properties=properties)
    for a, predicate, b, score in scene.relations:
        ends = f"MATCH {frame}, (f)-[:SHOWS]->(a {{index: $a}}), (f)-[:SHOWS]->(b {{index: $b}})"
        statement = f"{ends} MERGE (a)-[r:{predicate.upper()}]->(b) SET r.score = $score"
        transaction.run(statement, time=scene.time, a=a, b=b, score=score)


def naive_rate(kb: KnowledgeBase) -> float:
    scenes = cohort.operation(0)[:1000]
    with kb.store.connection.session() as session:
        times = [seconds(session.execute_write, write_naively, scene) for scene in scenes]
        session.run("MATCH (f:Frame {run: 'naive'})-[:SHOWS]->(o) WHERE f.time >= 0 DETACH DELETE f, o").consume()
    return 1 / median(times[500:])


def fill(kb: KnowledgeBase, numbers: range) -> None:
    def write(number: int, scenes: list[SceneGraph]) -> None:
        with kb.store.update() as update:
            cohort.add_operation(update, number, scenes)

    times = [seconds(write, number, cohort.operation(number)) for number in numbers]
    ours, theirs = cohort.FRAMES / median(times[-12:]), naive_rate(kb)
    frames, events = (
        kb.store.connection.read(f"MATCH (n:{label}) RETURN count(n)")[0][0] for label in ("Frame", "Event")
    )
    print(f"\n{numbers.stop} videos, {frames} frames, {events} events")
    print(f"writes: {ours:.0f} frames/s, against {theirs:.0f} with a MERGE each: {ours / theirs:.1f}x", flush=True)


def bare_seconds(kb: KnowledgeBase, query: str, cases: list[dict[str, Any]]) -> list[float]:
    """For each request, the time of its Cypher alone: the statements that read runs."""
    read, times = kb.store.connection.read, []

    def timed(statement: str, **parameters: Any) -> Any:
        started, rows = time.perf_counter(), read(statement, **parameters)
        times[-1] += (time.perf_counter() - started) * ("UNWIND" in statement)
        return rows

    kb.store.connection.read = timed
    with TestClient(create_app(kb, TOKEN), "http://localhost", headers=AUTHORIZED) as client:
        for variables in cases:
            times.append(0.0)
            client.post("/graphql", json={"query": query, "variables": variables})
    del kb.store.connection.read
    return times


def time_reads(kb: KnowledgeBase, videos: int) -> None:
    print("request                    p50 ms  p95 ms  bare Cypher p95")
    with serving() as port:
        for name, (count, query, variables) in REQUESTS.items():
            chance, client = random.Random(name), Client(port)
            cases = [variables(chance, videos) for _ in range(2 * count)]
            times = [seconds(client, query, case) for case in cases][count:]  # the first half warms up
            bare = milliseconds(bare_seconds(kb, query, cases[count:]))
            print(f"{name:25}  {milliseconds(times, 50):6}  {milliseconds(times):6}  {bare:15}", flush=True)
    for question in ("When does the clipper first appear?", "What is the grasper doing at 10:00?", COHORT_QUESTIONS[0]):
        command = [*COMMAND, "ask", question, "--video", "case1"]
        times = [seconds(subprocess.run, command, check=True, capture_output=True) for _ in range(7)]
        print(f"graphkb ask '{question}': {median(times):.2f} s")


def load_test(folder: Path, videos: int, duration: float = 60) -> None:
    """One video is replaced over and over, by runs of two lengths, while clients read it and the others."""
    lengths, run = (150, 200), Run("busy", "labels", [], [])
    for length in lengths:
        lines = (json.dumps(to_record(run, scene)) for scene in cohort.operation(length)[:length])
        (folder / f"{length}.jsonl").write_text("\n".join(lines))
    whole = (
        '{ video(id: "busy") { run { frameCount frames(first: 1000) { '
        "nodes { objects(kind: INSTRUMENT) { id } } } } } }"
    )

    def import_one(turn: int) -> None:
        command = [*COMMAND, "import", "scenes", folder / f"{lengths[turn % 2]}.jsonl", "--replace"]
        subprocess.run(command, check=True, capture_output=True)

    def read(seed: int) -> tuple[int, int, int]:
        chance, client, requests, errors, partial = random.Random(seed), Client(port), 0, 0, 0
        while time.monotonic() < deadline:
            requests += 1
            try:
                if chance.random() < 0.2:
                    found = client(whole, {})["video"]["run"]
                    partial += (
                        sum(len(frame["objects"]) for frame in found["frames"]["nodes"]) != 2 * found["frameCount"]
                    )
                else:
                    _, query, variables = chance.choice(list(REQUESTS.values())[:-1])
                    client(query, variables(chance, videos))
            except (RuntimeError, OSError) as error:
                errors, client = errors + 1, Client(port)
                print(error)
        return requests, errors, partial

    import_one(0)
    with serving() as port, ThreadPoolExecutor(32) as pool:
        deadline, imports = time.monotonic() + duration, 0
        readers = [pool.submit(read, seed) for seed in range(32)]
        while time.monotonic() < deadline:
            import_one(imports := imports + 1)
        requests, errors, partial = map(sum, zip(*(reader.result() for reader in readers), strict=True))
    print(
        f"\n32 clients for {duration:g} s during {imports} imports: {requests} "
        f"requests, {errors} errors, {partial} partial runs"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--videos", type=int, default=200)
    videos = parser.parse_args().videos
    with fresh_store() as (kb, folder):
        for numbers in (range(videos // 10), range(videos // 10, videos)):
            fill(kb, numbers)
            time_reads(kb, numbers.stop)
        load_test(folder, videos)
        print(f"deleting one video: {seconds(kb.delete, 'case0'):.1f} s")


if __name__ == "__main__":
    main()
