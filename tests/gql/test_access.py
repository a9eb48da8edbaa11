"""Who gets into a plain `graphkb serve`, and how it stops."""

import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import httpx
import psutil
import pytest

from graphkb.errors import InputError
from graphkb.gql.web.credentials import Invitation, server_token

from support import ROOT, cli, owner, server_process, wait_until, write_video

QUERY = {"query": "{ __typename }"}
NOBODY = 65534


@pytest.fixture(scope="module")
def plain(connected):
    """A server that was given no token: its address, link, environment and token."""
    with pytest.MonkeyPatch.context() as patch:
        patch.delenv("GRAPHKB_TOKEN")
        environment, token = dict(os.environ), server_token()
    with server_process(env=environment) as (_, address, link):
        yield address, link, environment, token


def test_no_data_is_served_without_the_token(plain):
    address, link, _, token = plain
    assert token not in link
    for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": f"Bearer {link.partition('=')[2]}"}):
        replies = [httpx.post(f"{address}/graphql", json=QUERY, headers=headers)]
        replies += [httpx.get(f"{address}/{path}", headers=headers) for path in ("picture?video=a&time=1", "changes")]
        assert [reply.status_code for reply in replies] == [401] * 3
    assert "graphkb token" in replies[0].text


def test_the_manuals_curl_line_gets_in(plain):
    address, _, environment, _ = plain
    line = re.search(r"graphkb token --header \| curl.*?'\n", (ROOT / "docs/graphql.md").read_text(), re.DOTALL)[0]
    environment = environment | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    reply = subprocess.check_output(line.replace("localhost:8000", address), shell=True, env=environment, text=True)
    assert reply.startswith('{"data":')


def test_the_link_works_once_and_gives_a_key_that_is_not_the_token(plain):
    address, link, _, token = plain
    code = link.partition("#enter=")[2]
    replies = [httpx.post(f"{address}/enter", content=offered) for offered in ("", "wrong", code, code)]
    assert [reply.status_code for reply in replies] == [403, 403, 200, 403]
    assert token not in replies[2].text and "set-cookie" not in replies[2].headers
    key = replies[2].json()["key"]
    assert key == Invitation(token).key  # so it lasts across restarts
    assert httpx.get(f"{address}/changes", headers={"Authorization": f"Bearer {key}"}).status_code == 200


@pytest.mark.skipif(os.getuid() != 0 or sys.platform != "linux", reason="only root can be another account")
def test_another_account_gets_in_only_if_it_is_given_the_token(plain):
    def status(path, *options):
        command = ["curl", "-qs", "-o", "/dev/null", "-w", "%{http_code}", *options, f"{address}/{path}"]
        return int(subprocess.check_output(command, user=NOBODY, group=NOBODY, extra_groups=[]))

    *_, environment, token = plain
    with server_process(env=environment) as (_, address, link):
        code = link.partition("#enter=")[2]
        assert (status("changes"), status("enter", "-d", code)) == (401, 403)
        key = httpx.post(f"{address}/enter", content=code).json()["key"]
        assert [status("changes", "-H", f"Authorization: Bearer {each}") for each in (key, token)] == [401, 200]


def test_the_token_is_private_and_lasts(tmp_path, monkeypatch):
    file = tmp_path / "home/token"
    monkeypatch.setenv("GRAPHKB_HOME", str(file.parent))
    monkeypatch.setenv("GRAPHKB_TOKEN", "short")
    with pytest.raises(InputError, match="at least 16"):
        server_token()
    monkeypatch.delenv("GRAPHKB_TOKEN")
    first = server_token()
    assert server_token() == first == file.read_text() and file.stat().st_mode & 0o777 == 0o600
    file.chmod(0o644)
    with pytest.raises(InputError, match="Other accounts"):
        server_token()
    file.unlink()
    assert server_token() != first


def test_other_sites_pages_are_refused_even_with_the_token(url):
    def status(**headers):
        return owner.post(f"{url}/graphql", json=QUERY, headers=headers).status_code

    assert (status(), status(Origin=url), status(Host="proxy.test")) == (200, 200, 200)
    assert (status(Origin="http://other.test"), status(Origin="null")) == (403, 403)


def test_an_address_that_cannot_be_served(plain):
    address, _, environment, _ = plain
    refused = cli("serve", "--host", "0.0.0.0", env=environment)
    assert refused.returncode == 1 and "GRAPHKB_TOKEN" in refused.stderr
    assert "in use" in cli("serve", "--port", address.rpartition(":")[2]).stderr


def test_closing_the_terminal_stops_the_server_and_its_worker(kb, tmp_path):
    kb.submit(write_video(tmp_path / "a.mp4", range(50)))
    options = {"env": os.environ | {"GRAPHKB_MEDIA_ROOT": str(tmp_path)}}
    with server_process(preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL), **options) as (server, *_):
        children = psutil.Process(server.pid).children
        (worker,) = wait_until(lambda: [child for child in children() if "worker" in child.cmdline()])
        server.send_signal(signal.SIGHUP)
        assert server.wait(120) == 0 and not worker.is_running()
