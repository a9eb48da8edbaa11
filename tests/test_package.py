import re
import shutil
import subprocess
import sys
import zipfile

import pytest

from support import ROOT, cli

FOLDERS = ("graphkb", "models", "ingest", "gql")


def test_all_cypher_is_in_the_store():
    files = (path for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    having = {path.relative_to(ROOT).parts[:2] for path in files if re.search(r"\bMATCH \(", path.read_text())}
    assert having == {("graphkb", "store")}


def test_the_wheel_has_every_file_under_one_name(tmp_path):
    source = tmp_path / "source"
    for folder in FOLDERS:
        shutil.copytree(ROOT / folder, source / folder, ignore=shutil.ignore_patterns("__pycache__"))
    expected = {path.relative_to(source).as_posix() for path in source.rglob("*") if path.is_file()}
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, source)
    build = f"import setuptools.build_meta as backend; backend.build_wheel({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-P", "-c", build], cwd=source, check=True, capture_output=True)
    names = {name for name in zipfile.ZipFile(next(tmp_path.glob("*.whl"))).namelist() if ".dist-info" not in name}
    assert names == {name if name.startswith("graphkb/") else f"graphkb/{name}" for name in expected}


def test_every_command_and_setting_is_documented():
    manual = "".join(path.read_text() for path in [ROOT / "README.md", *(ROOT / "docs").glob("*.md")])
    commands = re.findall(r"^  (\w+)", cli("--help").stdout.partition("Commands:")[2], re.MULTILINE)
    code = "".join(path.read_text() for folder in FOLDERS for path in (ROOT / folder).rglob("*.py"))
    wanted = [f"graphkb {command}" for command in commands] + re.findall(r'"(GRAPHKB_\w+)"', code)
    assert len(commands) > 10
    assert [item for item in wanted if item not in manual] == []


@pytest.mark.parametrize(
    ("module", "too_slow"),
    [("graphkb.cli", {"neo4j", "numpy", "torch"}), ("graphkb.models.vqa.engine", {"torch._dynamo", "ultralytics"})],
)
def test_starting_up_imports_no_more_than_it_needs(module, too_slow):
    program = f"import sys, {module}; print(*sys.modules)"
    loaded = subprocess.run([sys.executable, "-P", "-c", program], check=True, capture_output=True, text=True)
    assert not too_slow & set(loaded.stdout.split())


def test_every_benchmark_imports_and_is_run_by_the_one_command():
    folder = ROOT / "benchmarks"
    scripts = {path.stem for path in folder.glob("*.py") if "__main__" in path.read_text()}
    program = f"import {', '.join(scripts)}; print(*all.SCRIPTS)"
    listed = subprocess.run([sys.executable, "-c", program], cwd=folder, check=True, capture_output=True, text=True)
    assert set(listed.stdout.split()) == scripts - {"all", "gpu"}
