"""A run that kills its worker, a disk that fills up, and a database that is gone."""

import errno
import shutil
from pathlib import Path

import pytest

from tests.e2e.crashes.workload import Workload
from tests.support.api import sh, step
from tests.support.server import Server
from tests.support.waiting import until

KEPT_OUT = shutil.ignore_patterns("hints-*", "scratch", "*-shm")
POISON = """
import os, signal
from helix_operator.plugins import tool

@tool(risk="safe", effect="none")
def poison() -> None:
    os.kill(os.getppid(), signal.SIGKILL)
"""


def test_a_run_that_kills_its_worker_ends_at_a_card_and_spares_the_others(server, folder, sandbox):
    (server.home / "plugins").mkdir(parents=True)
    (server.home / "plugins/poison.py").write_text(POISON)
    ws = server.sign_in().start().api.workspace(folder, grants=["poison", "shell"])
    slow = [ws.run(sh("sleep 2")).is_running_a_call() for _ in range(2)]
    guilty = ws.run(step("poison")).reaches("waiting", 120)
    assert "died 5 times" in guilty.card("question")["reasons"][0]
    assert [run.completes(60).cards for run in slow] == [[], []]


def test_a_full_disk_stops_runs_and_loses_none(tmp_path, folder, sandbox):
    server = Server(tmp_path, HELIX_DATABASE_URL="", HELIX_REDIS_URL="").sign_in()
    made = server.home.rename(tmp_path / "made")
    # Its data folder is a small file system that only it has.
    small = ["--size", "40000000", "--tmpfs", str(server.home)]
    script = f'cp -a {made}/. "$HELIX_HOME" && exec "$@"'
    server.wrapper = [sandbox.program, "--dev-bind", "/", "/", *small, "sh", "-c", script, "sh"]
    server.env["HELIX_SANDBOX"] = "off"  # it is in one already
    try:
        (inside,) = server.start().process.children()
        filler = Path(f"/proc/{inside.pid}/root{server.home}/filler")
        with Workload([server], folder).running() as workload:
            until(lambda: workload.hits, server.log.read_text)
            with pytest.raises(OSError, match="No space") as refused, filler.open("wb", 0) as file:
                file.writelines(iter(lambda: bytes(4096), None))
            assert refused.value.errno == errno.ENOSPC

            def write():
                return server.http.post("/api/v1/workspaces/", json={"name": "a" * 200})

            assert "disk is full" in until(lambda: (a := write()).status_code == 503 and a.text)
            filler.unlink()
            assert workload.finish() == []
        shutil.copytree(filler.parent, copy := tmp_path / "copy", ignore=KEPT_OUT)
        server.helix("audit", "verify", env=server.env | {"HELIX_HOME": str(copy)})
    finally:
        server.close()


def test_without_its_database_every_entry_point_says_so(server):
    server.env |= {"HELIX_DATABASE_URL": "", "HELIX_REDIS_URL": ""}
    server.sign_in().start()
    server.http.cookies["helix_session"] = "a-login-that-has-to-be-looked-up"
    (file := server.home / "helix.sqlite3").rename(server.home / "aside")
    file.mkdir()
    for url in ("/inbox/", "/admin/", "/api/v1/runs/"):
        answer = server.http.get(url)
        assert (answer.status_code, "database does not answer" in answer.text) == (503, True), url
