"""The compose file's promises, and its commands run outside a container."""

import os
import re
import subprocess
import sys

import httpx
import yaml

from support import COMMAND, ROOT, cli, serving, wait_until, write_video

SERVICES = yaml.safe_load((ROOT / "docker/compose.yaml").read_text())["services"]


def test_it_is_safe_by_default():
    for service in SERVICES.values():
        assert service["healthcheck"]["test"] and service["volumes"]
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        secrets = [value for name, value in service["environment"].items() if re.search("AUTH|PASSWORD|TOKEN", name)]
        assert secrets and all(re.search(r"\$\{\w+:\?", value) for value in secrets)
    assert all(service["shm_size"] for name, service in SERVICES.items() if name != "neo4j")
    assert re.findall(r"^USER (\w+)", (ROOT / "docker/Dockerfile").read_text(), re.MULTILINE) == ["graphkb"]


def test_the_api_queues_and_the_worker_ingests(kb, tmp_path):
    (media := tmp_path / "media").mkdir()
    write_video(media / "case.mp4", [0, 0.04])
    address, token = kb.store.connection.address, "t" * 20
    here = {"NEO4J_URI": address.uri, "NEO4J_PASSWORD": address.password, "GRAPHKB_HOME": str(tmp_path / "home")}
    api, worker = (os.environ | SERVICES[name]["environment"] | here for name in ("api", "worker"))
    with serving(env=api | {"GRAPHKB_TOKEN": token, "GRAPHKB_MEDIA_ROOT": str(media)}) as url:
        check = [part.replace("http://127.0.0.1:8000", url) for part in SERVICES["api"]["healthcheck"]["test"][2:]]
        assert subprocess.run([sys.executable, *check]).returncode == 0
        client = httpx.Client(base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=60)
        client.post("/graphql", json={"query": 'mutation { ingest(path: ".") { id } }'})
        assert cli(*SERVICES["worker"]["healthcheck"]["test"][2:], env=worker).returncode == 0
        assert [job.status.value for job in kb.jobs()] == ["queued"]
        with subprocess.Popen([*COMMAND, *SERVICES["worker"]["command"]], env=worker) as process:
            try:
                wait_until(lambda: kb.jobs("done"))
            finally:
                process.terminate()
        assert process.returncode == 0
        assert client.get("/picture?video=case&time=0").status_code == 200
