"""Small stores and files, built by hand."""

import re
import subprocess
import sys
import time as clock
from contextlib import contextmanager
from fractions import Fraction
from pathlib import Path

import av
import httpx
import numpy as np
from hypothesis import strategies as st

from graphkb.procedures import default_procedure
from graphkb.records import ALL_FACTS, Phase, Run
from graphkb.scene import SceneGraph, SceneObject
from graphkb.store.schema import NEW_REVISION
from graphkb.timeline.sightings import Sightings

ROOT = Path(__file__).parents[1]
COMMAND = [sys.executable, "-P", "-m", "graphkb"]
TOKEN = "the-token-of-the-tests"
AUTHORIZED = {"Authorization": f"Bearer {TOKEN}"}
# httpx with the token. It keeps no connection, which the server might close just as it is used again.
owner = httpx.Client(headers=AUTHORIZED, timeout=120, limits=httpx.Limits(max_keepalive_connections=0))
USUAL = default_procedure()
DETECTED = USUAL.boxed
BOXES = {
    "grasper": (0.05, 0.1, 0.25, 0.3),
    "hook": (0.7, 0.4, 0.9, 0.6),
    "clipper": (0.6, 0.6, 0.8, 0.8),
    "scissors": (0.6, 0.7, 0.8, 0.9),
    "gallbladder": (0.3, 0.3, 0.6, 0.7),
    "liver": (0.0, 0.0, 1.0, 0.7),
}


def cli(*arguments, **options):
    options = {"stdin": subprocess.DEVNULL} | options if "input" not in options else options
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


@contextmanager
def server_process(*arguments, **options):
    """A server, its address, and the link that it printed."""
    command = [*COMMAND, "serve", "--port", "0", *arguments]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options) as server:
        try:
            line = next(line for line in server.stderr if "/graphql" in line)
            link, address = re.findall(r"http://\S+?(?=/graphql| )", line)
            yield server, address, link
        finally:
            server.terminate()


@contextmanager
def serving(*arguments, **options):
    with server_process(*arguments, **options) as (_, address, _):
        yield address


def app_client(kb):
    """The web application, in this process."""
    from starlette.testclient import TestClient

    from graphkb.gql.web.app import create_app

    return TestClient(create_app(kb, TOKEN), "http://localhost", headers=AUTHORIZED)


def wait_until(condition, seconds=240):
    """The condition's first true value."""
    deadline = clock.monotonic() + seconds
    while not (value := condition()):
        assert clock.monotonic() < deadline, "timed out"
        clock.sleep(0.1)
    return value


def empty(kb):
    with kb.store.connection.session() as session:
        session.run("MATCH (n) WHERE NOT n:GraphKB CALL (n) { DETACH DELETE n } IN TRANSACTIONS").consume()
    kb.store.connection.write(NEW_REVISION)
    return kb


def count(kb, label):
    return kb.store.connection.read(f"MATCH (n:{label}) RETURN count(n)")[0][0]


def scene(time, *facts, score=1.0):
    """Each fact is a name, or "instrument verb target"."""
    graph = SceneGraph(float(time))
    for name, *_ in map(str.split, facts):
        graph.objects.append(SceneObject(name, USUAL.kind_of(name), BOXES.get(name), score))
    graph.add_spatial_relations()
    for position, (_, *action) in enumerate(map(str.split, facts)):
        if action:
            graph.add_action(position, *action, USUAL.kind_of(action[1]), score)
    return graph


def store_run(kb, video, script, seconds=20, source="labels", covers=ALL_FACTS, names=DETECTED, score=1.0):
    """script: each fact with its (start, end) intervals. seconds: a length, or the times that have frames."""
    times = range(seconds) if isinstance(seconds, int) else seconds
    scenes = (
        scene(time, *(fact for fact, spans in script.items() if any(a <= time < b for a, b in spans)), score=score)
        for time in times
    )
    with kb.store.update() as update:
        segments = Sightings.smoothed if source == "model" else None
        update.add_run(Run(video, source, list(covers), list(names)), scenes, segments)


def store_cohort(kb):
    """Three operations of 20 s, with phases and metadata."""
    always = {"liver": [(0, 20)], "gallbladder": [(0, 20)]}
    scripts = {
        "A1": {
            "grasper retract gallbladder": [(1, 18)],
            "hook dissect cystic_duct": [(2, 5), (6, 9)],
            "clipper clip cystic_duct": [(10, 12)],
            "scissors cut cystic_duct": [(14, 16)],
        },
        "A2": {"hook dissect gallbladder": [(0, 10)], "scissors cut adhesion": [(11, 12)], "clipper": [(15, 16)]},
        "A10": {"hook": [(4, 6)], "clipper clip cystic_artery": [(6, 9)], "grasper": [(0, 2)]},
    }
    for video, script in scripts.items():
        store_run(kb, video, always | script)
    with kb.store.update() as update:
        for video, level, age, change in (
            ("A1", "resident", 40, 10),
            ("A2", "resident", 60, 14),
            ("A10", "attending", 50, 5),
        ):
            update.set_metadata(video, {"level": level, "age": age})
            phases = [Phase("calot_triangle_dissection", 0.0, change), Phase("clipping_cutting", change, 20.0)]
            update.set_phases(video, "test", phases)
    return kb


def write_video(path, times, codec="libx264", size=(64, 48), rotation=0, options=None, rate=25):
    """Frame n is grey level 4 * n (wrapping), with a white top-left corner."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream(codec, rate, options or {})
        stream.width, stream.height, stream.pix_fmt = *size, "yuv420p"
        base = Fraction(1, rate if path.suffix in (".avi", ".mpg") else 1000)
        stream.codec_context.time_base = base
        if rotation:
            stream.set_display_rotation(rotation)
        for index, time in enumerate(times):
            image = np.full((size[1], size[0], 3), 4 * (index % 60), np.uint8)
            image[:16, :16] = 255
            frame = av.VideoFrame.from_ndarray(image)
            frame.pts, frame.time_base = round(time / base), base
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


@st.composite
def scenes(draw):
    """Random frames. Edges are multiples of 1/64, so mirroring them is exact."""
    names = draw(st.lists(st.sampled_from(list(USUAL.instruments)), max_size=3))
    tools = len(names)
    names += draw(st.lists(st.sampled_from(DETECTED[len(USUAL.instruments) :]), max_size=5, unique=True))
    sides = st.lists(st.integers(0, 64), min_size=2, max_size=2, unique=True).map(sorted)
    graph = SceneGraph(0.0)
    for name in names:
        (left, right), (top, bottom) = draw(sides), draw(sides)
        box = (left / 64, top / 64, right / 64, bottom / 64)
        graph.objects.append(SceneObject(name, USUAL.kind_of(name), box, draw(st.sampled_from([0.5, 1.0]))))
    graph.add_spatial_relations()
    for position in range(tools):
        if names[position] != "specimen_bag" and (verb := draw(st.sampled_from([None, *USUAL.verbs]))):
            graph.add_action(position, verb, draw(st.sampled_from(list(USUAL.anatomy))), "anatomy", 0.75)
    return graph
