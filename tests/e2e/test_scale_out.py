"""Several `helix web` and `helix worker` on one PostgreSQL and one Redis."""

import json
import os
from contextlib import ExitStack

import pytest
from websockets.sync.client import connect

from tests.support.api import sh
from tests.support.waiting import until

pytestmark = pytest.mark.skipif(
    not os.environ.get("TEST_POSTGRES_URL"), reason="scripts/test runs it on PostgreSQL."
)


def test_a_run_ends_though_one_web_and_one_worker_are_killed(
    server, folder, sandbox, counter, short_lease
):
    server.env["HELIX_DRAIN_SECONDS"] = "30"
    webs, workers = [server.sign_in(), server.twin()], [server.twin(), server.twin()]
    with ExitStack() as stack:
        for each in webs + workers:
            stack.callback(each.close)
        workers[0].launch("worker")
        for web in webs:
            web.launch("web", "--port", str(web.port))
        ws = webs[0].healthy().api.workspace(folder)
        run = ws.run(sh("echo a >> log"), sh("sleep 3; echo b >> log"), sh(counter.command))
        run.choose("approve", "plan")
        until(lambda: run.statuses == ["succeeded", "running"])  # in the only worker so far
        workers[1].launch("worker")
        workers[0].kill()
        webs[0].kill()

        counter.open.clear()
        run = run.seen_by(webs[1].healthy().api)
        url, token = f"ws://127.0.0.1:{webs[1].port}/ws/runs/{run.id}/", webs[1].http.headers
        with connect(
            url, additional_headers={"Authorization": token["Authorization"]}, proxy=None
        ) as stream:
            until(lambda: counter.hits, run.story, 60)
            family = workers[1].family()
            workers[1].process.terminate()  # it drains
            until(lambda: webs[1].http.get("/healthz").status_code == 503)
            counter.open.set()
            workers[1].gone(family)
            workers[0].launch("worker")
            events = run.completes(60).events
            assert [json.loads(stream.recv(10)) for _ in events] == events
        assert (ws.read("log"), len(counter.hits)) == ("a\nb\n", 1)
        assert "Redis" not in "".join(each.log.read_text() for each in webs + workers)
        webs[1].helix("audit", "verify")


def test_the_supervisor_has_no_thread_that_a_fork_would_lose(server, folder):
    server.sign_in().start("--workspace", str(folder))
    assert server.process.num_threads() == 1
