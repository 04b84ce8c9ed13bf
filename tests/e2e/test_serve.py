"""`helix serve` and the other commands, as real processes."""

import json
import signal
import socket
import subprocess

import psutil
import pytest
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.api import sh, step
from tests.support.server import HELIX, alive, kill, processes_with
from tests.support.waiting import until


def test_the_first_start_makes_its_data_and_offers_one_admin_link(server, folder, sandbox):
    server.start("--workspace", str(folder))
    assert (server.home / "helix.sqlite3").exists() != bool(server.env.get("HELIX_DATABASE_URL"))
    assert (server.home / "secret_key").stat().st_mode & 0o077 == 0
    listening = {c.laddr.ip for c in server.process.net_connections() if c.status == "LISTEN"}
    assert listening == {"127.0.0.1"}
    assert server.http.get("/inbox/").headers["Location"].startswith("/login/")
    assert server.http.get("/setup/guessed/").status_code == 404
    assert server.http.get("/static/helix/icon.svg").status_code == 200

    link = server.setup_link
    token = server.http.get(link).cookies["csrftoken"]
    form = {"csrfmiddlewaretoken": token, "username": "ada", "password": "password"}
    assert "too common" in server.http.post(link, data=form).text
    assert server.http.post(link, data={**form, "password": "a long phrase"}).status_code == 302
    assert server.http.get(link).status_code == 404
    assert folder.name in server.http.get("/").text
    assert server.helix("doctor").stdout.startswith("ok    database")


def test_a_port_in_use_gets_one_line(server):
    with socket.create_server(("127.0.0.1", server.port)):
        done = server.helix("serve", "--port", str(server.port), expect=1)
    assert (
        done.stderr == f"Error: Port {server.port} is already in use. Choose another with --port.\n"
    )


def test_bad_input_to_a_command_gets_one_line(server, tmp_path):
    assert "Check HELIX_HOME" in server.helix("audit", "verify", expect=1).stderr
    assert "/password/" in server.migrated().helix("user", "add", "bob").stdout
    bad = {"env": server.env | {"HELIX_LEASE_SECONDS": "soon"}}
    for arguments, options, said in [
        (["user", "add", "bob"], {}, "already exists"),
        (["token", "create", "nobody"], {}, "no user 'nobody'"),
        (["serve", "--port", "0", "--workspace", str(tmp_path / "nope")], {}, "does not exist"),
        (["worker"], bad, "HELIX_LEASE_SECONDS must be a number"),
    ]:
        done = server.helix(*arguments, expect=1, **options)
        assert (said in done.stderr, done.stderr.count("\n"), done.stdout) == (True, 1, "")
    assert "FAIL  workers" in server.helix("doctor", expect=1).stdout


@pytest.mark.parametrize("how", [signal.SIGTERM, signal.SIGKILL])
@pytest.mark.parametrize("confined", ["auto", "off"])
def test_no_process_is_left_behind(server, folder, sandbox, how, confined):
    server.env["HELIX_SANDBOX"] = confined
    marker = f"sleep 600.{folder.stat().st_ino}"
    run = server.sign_in().start().api.workspace(folder).run(sh(f"{marker} & {marker}"))
    if confined == "off":
        run.approve()
    until(lambda: len([p for p in processes_with(marker) if p.name() == "sleep"]) == 2)
    family = server.family()
    server.process.send_signal(how)
    server.gone(family)
    assert server.process.returncode == (0 if how == signal.SIGTERM else -how)
    assert "Traceback" not in server.log.read_text()


def test_whichever_process_dies_runs_go_on(short_lease, helix, folder):
    ws = helix.api.workspace(folder)

    def pool():
        (sentinel,) = helix.child("worker").children()
        return sentinel.children()

    for victims in (
        lambda: [helix.child("web")],
        pool,  # the driver, and an idle worker that holds the queue's lock
        lambda: helix.child("worker").children(),
        lambda: [helix.child("worker")],
    ):
        kill(victims())
        helix.healthy()
        ws.run(step("list_files")).completes()
    until(lambda: len([process for process in helix.family() if alive(process)]) == 8)


def test_neither_a_hang_up_under_nohup_nor_a_lost_log_stops_it(server):
    arguments = ["nohup", HELIX, "serve", "--port", str(server.port)]
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    server.log.touch()
    server.process = psutil.Popen(arguments, env=server.sign_in().env, **pipes)
    web, worker = server.healthy().child("web"), server.child("worker")
    server.process.stdout.close()
    for process in (server.process, worker):
        process.send_signal(signal.SIGHUP)
    web.kill()
    until(lambda: not alive(web))
    assert server.healthy().child("worker") == worker


def test_a_socket_gives_every_event_in_order_from_any_seq(helix, folder):
    run = helix.api.workspace(folder).run(step("write_file", path="a", content="a"))
    run.card()
    url = f"ws://127.0.0.1:{helix.port}/ws/runs/{run.id}/"
    token = {"Authorization": f"Bearer {helix.token}"}
    with connect(url + "?after=2", additional_headers=token, proxy=None) as stream:
        run.approve().completes()
        expected = run.events[2:]
        assert [json.loads(stream.recv(10)) for _ in expected] == expected

    for address, headers in [
        (url, {}),
        (url, {"Authorization": "Bearer nope"}),
        (url, {**token, "Origin": f"http://127.0.0.1:{helix.port + 1}"}),
        (url + "?after=x", token),
        (url.replace(run.id, "nope"), token),
        (url + "more/", token),
    ]:
        with (
            pytest.raises(InvalidStatus, match="403"),
            connect(address, additional_headers=headers, proxy=None),
        ):
            pass
