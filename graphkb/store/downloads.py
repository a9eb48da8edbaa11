"""Neo4j's jars and a Java to run them: found, or fetched once into the cache."""

import asyncio
import hashlib
import logging
import os
import re
import shutil
import subprocess
from collections.abc import Callable
from pathlib import Path

from filelock import FileLock

from graphkb import paths
from graphkb.errors import StoreError

log = logging.getLogger(__name__)
NEO4J_VERSION = "5.26.30"
_JARS_DIGEST = "a50dd89ee22e073a1789564ee9d3a67e5a0dcd2420e05711fdb0242db42d0d50"
_JAVA_VERSIONS = ("17", "21")  # all that Neo4j 5.26 supports


def neo4j_jars() -> Path:
    """The folder that holds Neo4j's jars."""
    if supplied := os.environ.get("GRAPHKB_NEO4J_JARS"):
        if not any(Path(supplied).glob("neo4j-*.jar")):
            raise StoreError(f"GRAPHKB_NEO4J_JARS names {supplied}, which holds no Neo4j jars.")
        return Path(supplied).resolve()
    return fetch_once(f"neo4j-{NEO4J_VERSION}", _fetch_jars, "Neo4j (140 MB)", "GRAPHKB_NEO4J_JARS") / "jars"


def java() -> Path:
    java_home = os.environ.get("JAVA_HOME")
    for found in (java_home and shutil.which("java", path=Path(java_home, "bin")), shutil.which("java")):
        if found and _java_version(found) in _JAVA_VERSIONS:
            return Path(found)
    return fetch_once("java-21", _fetch_java, "Java 21 (240 MB)", "JAVA_HOME") / "prefix/lib/jvm/bin/java"


def fetch_once(name: str, fetch: Callable[[Path], None], what: str, variable: str) -> Path:
    """A cache folder that counts only once it is marked complete, so a cut download starts afresh."""
    folder = paths.cache() / name
    complete = folder / "complete"
    if complete.exists():
        return folder
    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if not complete.exists():
            shutil.rmtree(folder, ignore_errors=True)
            folder.mkdir()
            log.info("Downloading %s. This happens once.", what)
            try:
                fetch(folder)
            except Exception as error:  # jgo and rattler share no error type
                raise StoreError(
                    f"Could not download {what}: {error}. Run the command again, "
                    f"or set {variable} to a copy on this machine."
                ) from error
            complete.touch()
    return folder


def _java_version(program: str) -> str | None:
    try:
        output = subprocess.run([program, "-version"], capture_output=True, text=True, timeout=60).stderr
    except (OSError, subprocess.TimeoutExpired):
        return None
    match = re.search(r'version "(\d+)', output)
    return match[1] if match else None


def _fetch_jars(folder: Path) -> None:
    from jgo.env import EnvironmentBuilder
    from jgo.maven import MavenContext

    # Not the user's ~/.m2: jgo would trust a half-written jar there for ever.
    work, jars = folder / "work", folder / "jars"
    builder = EnvironmentBuilder(context=MavenContext(repo_cache=work / "repository"), cache_dir=work / "jgo")
    jars.mkdir()
    for jar in builder.from_endpoint(f"org.neo4j:neo4j:{NEO4J_VERSION}").all_jars:
        shutil.copyfile(jar, jars / jar.name)
    shutil.rmtree(work)
    digests = sorted(hashlib.sha256(jar.read_bytes()).digest() for jar in jars.iterdir())
    if hashlib.sha256(b"".join(digests)).hexdigest() != _JARS_DIGEST:
        raise ValueError("the files do not match the pinned checksum")


def _fetch_java(folder: Path) -> None:
    from rattler import Gateway, VirtualPackage, install, solve

    async def fetch() -> None:
        gateway = Gateway(cache_dir=folder / "work/index")
        records = await solve(["conda-forge"], ["openjdk=21"], gateway, virtual_packages=VirtualPackage.detect())
        await install(records, folder / "prefix", cache_dir=folder / "work/packages", show_progress=False)

    asyncio.run(fetch())
    shutil.rmtree(folder / "work")
