import os
import re
import subprocess
import sys
from pathlib import Path

from support import ROOT


def test_the_tutorial_runs_and_says_what_it_promises(kb, tmp_path):
    script = "".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs/tutorial.md").read_text(), re.DOTALL))
    # The tests' own store is running already, and must stay up.
    script = script.replace("&& export GRAPHKB_HOME=$PWD/home", "").replace("graphkb db stop", "")
    env = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    result = subprocess.run(["bash", "-ec", script], cwd=tmp_path, env=env, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    doing, first, order, late = result.stdout.partition("Imported")[0].splitlines()[-4:]
    assert doing == "dissect (gallbladder)" and order.startswith("yes")
    assert first.startswith("00:16") and "not processed" in late
    assert "resident" in result.stdout and "case02,model,clipper,clip" in (tmp_path / "tutorial/events.csv").read_text()
