"""Every benchmark that this machine can run, one after another."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from graphkb.models.devices import choose_device

SCRIPTS = (
    "ingestion starts stages relations long_video store writers free_form interfaces explorer generation smoothing"
).split()


def main(*chosen: str) -> None:
    failed = []
    with tempfile.TemporaryDirectory() as stores:
        for name in chosen or SCRIPTS + ["gpu"] * (choose_device() == "cuda"):
            print(f"\n== {name}", flush=True)
            script = Path(__file__).with_name(f"{name}.py")
            if subprocess.run([sys.executable, script], env={"BENCHMARK_STORES": stores, **os.environ}).returncode:
                failed.append(name)
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
