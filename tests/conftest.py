import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

import graphkb
from graphkb.store.local import LocalServer

from support import TOKEN, empty, serving

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, max_examples=60, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def home(tmp_path_factory):
    """The tests empty their store, so they must never see the developer's own."""
    kept = os.environ.get("GRAPHKB_TEST_HOME")  # its Neo4j stays up, so that the next run starts at once
    folder = Path(kept).resolve() if kept else tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        for name in [name for name in os.environ if name.startswith("NEO4J_")]:
            patch.delenv(name)
        patch.setenv("GRAPHKB_HOME", str(folder))
        patch.setenv("GRAPHKB_TOKEN", TOKEN)
        yield folder
    if not kept:
        LocalServer(folder).stop()


@pytest.fixture(scope="session")
def connected(home):
    with graphkb.connect() as kb:
        yield kb


@pytest.fixture
def kb(connected):
    """An empty store."""
    return empty(connected)


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("GRAPHKB_DATA"):
        pytest.skip("GRAPHKB_DATA is not set")
    return Path(os.environ["GRAPHKB_DATA"]).resolve()


@pytest.fixture(scope="session")
def synthetic_video(tmp_path_factory):
    from graphkb.ingest.media.demo_video import write_synthetic

    path = tmp_path_factory.mktemp("video") / "synthetic.mp4"
    write_synthetic(path)
    return path


@pytest.fixture(scope="session")
def url(connected):
    with serving() as address:
        yield address
