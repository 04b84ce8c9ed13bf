"""Processes that outlive their call."""

import psutil
import pytest
from django.db import transaction

from runs.cluster import queue
from runs.data import storage
from runs.models import Lease, Process
from runs.services.system import restores
from tests.support.api import sh, step
from tests.support.drafts import changed, copies, no_copy_is_left
from tests.support.model import done, finish, plan, task, use
from tests.support.network import tried
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("keeper")
SERVE = "python3 -m http.server 8123"
GET = "curl -sS localhost:8123/page"


def processes(run):
    return run.api.all(f"conversations/{run.conversation}/processes/")


def becomes(run, status):
    return until(
        lambda: next((each for each in processes(run) if each["status"] == status), None),
        lambda: f"{status}; they are {processes(run)}",
    )


def servers():
    children = psutil.Process().children(recursive=True)
    return [each for each in children if each.is_running() and "8123" in _words_of(each)]


def _words_of(process):
    try:
        return process.cmdline()
    except psutil.Error:
        return []


def start(ws, *steps):
    run = ws.run(sh(SERVE, background="web"), *steps, draft=True)
    return run.choose("approve", "plan")


def test_later_calls_reach_it_with_no_card_and_it_sees_the_draft_live(ws):
    steps = [
        sh(SERVE, background="web"),
        sh("echo one > page"),
        sh(GET),
        sh("echo two > page"),
        sh(GET),
    ]
    run = ws.run(*steps, draft=True)
    run.review()
    outputs = [call["observations"][0]["output"] for call in run.calls[:5]]
    assert "localhost:8123" in outputs[0]
    assert (outputs[2], outputs[4]) == ("one\n", "two\n")
    assert [card["kind"] for card in run.cards] == ["plan", "review"]
    (process,) = processes(run)
    assert (process["name"], process["status"], process["ports"]) == ("web", "running", [8123])


def test_another_conversation_does_not_share_its_loopback(ws):
    ws.write("page", "x")
    start(ws).completes()
    raw = "python3 -c \"import socket; socket.create_connection(('localhost', 8123))\""
    other = ws.run(sh(raw), draft=True, autonomy="full").rests("failed")
    assert "ConnectionRefusedError" in other.output


def test_a_call_with_the_network_reaches_it_too(ws, site):
    ws.write("page", "mine ")
    run = start(ws, sh(f"{GET}; curl -sS --noproxy '*' localhost:8123/page {site.url}"))
    assert run.completes().output == "mine mine hello"


def test_what_it_writes_shows_in_the_review_and_it_ends_with_its_draft(ws):
    run = ws.run(sh(f"echo x > made; {SERVE}", background="web"), draft=True, autonomy="full")
    assert changed(run.review()) == {"made": "created"}
    run.end_review("approve").completes()
    assert "draft has ended" in becomes(run, "stopped")["summary"]
    assert servers() == []
    no_copy_is_left()


def test_a_draft_with_no_changes_stays_for_as_long_as_it_has_a_process(ws):
    run = start(ws).completes()
    assert run.draft()["changes"] == []
    (process,) = processes(run)
    stop = f"conversations/{run.conversation}/processes/{process['id']}/stop/"
    run.api.post(stop, expect=202)
    assert "ada stopped it" in becomes(run, "stopped")["summary"]
    run.api.post(stop, expect=409)
    no_copy_is_left()


def test_the_tool_process_reads_and_stops_it(ws):
    ws.write("page", "x")
    run = start(
        ws, sh(GET), step("process", name="web"), step("process", name="web", action="stop")
    )
    run.completes()
    assert "GET /page" in run.calls[3]["observations"][0]["output"]
    assert processes(run)[0]["status"] == "stopped"
    assert servers() == []


def test_one_that_fails_at_once_fails_its_call(ws):
    run = ws.run(sh("echo broken; exit 3", background="x"), draft=True, autonomy="full")
    assert "broken" in run.rests("failed").output
    assert (processes(run)[0]["status"], processes(run)[0]["exit_code"]) == ("exited", 3)


def test_a_server_that_puts_itself_in_the_background_stays_up(ws):
    ws.write("page", "x")
    run = ws.run(sh(f"nohup {SERVE} &", background="web"), sh(GET), draft=True)
    assert run.choose("approve", "plan").completes().output == "x"
    assert processes(run)[0]["status"] == "running"


def test_a_restore_does_not_call_its_loss_a_crash(ws):
    run = start(ws).completes()
    with transaction.atomic():
        restores.settle(storage.home(), "2026-01-01")
    assert "restored from a backup" in becomes(run, "lost")["summary"]


def test_a_name_is_used_by_one_process_at_a_time(ws):
    assert "already running" in start(ws, sh("sleep 99", background="web")).rests("failed").output


def test_it_needs_a_draft(ws):
    run = ws.run(sh(SERVE, background="web"), autonomy="full")
    assert "only in a draft" in run.rests("failed").output


def test_it_has_the_limits_of_any_command(ws, settings):
    settings.HELIX_COMMAND_PROCESSES = 20
    run = ws.run(
        sh("for i in $(seq 30); do sleep 99 & done; wait", background="x"),
        draft=True,
        autonomy="full",
    )
    assert "more than 20 processes" in becomes(run, "stopped")["summary"]


def test_it_ends_when_its_conversation_is_idle(ws, settings):
    run = start(ws).completes()
    settings.HELIX_PROCESS_IDLE_SECONDS = 0.5
    assert "idle" in becomes(run, "stopped")["summary"]


def test_it_lives_through_a_change_of_driver(idle_ws, start_driver):
    first = start_driver()
    idle_ws.write("page", "still here")
    idle_ws.rule("ask", prefix="curl")
    run = start(idle_ws, sh(GET))
    card = run.card()
    first.stop()
    start_driver()
    run.decide(card, "approve")
    assert run.completes().output == "still here"


def test_only_the_process_that_was_approved_can_use_its_hosts(ws, site):
    fetch = f"curl -sS {site.url} > got; env | grep ^http_proxy > proxy; {SERVE}"
    ws.write(
        "steal.sh",
        f"export $(cat proxy); curl -s {site.url}; curl -s --noproxy '*' {site.url}; cat got",
    )
    run = ws.run(
        sh(fetch, background="web", hosts=[site.host]),
        sh("sh steal.sh"),
        draft=True,
        autonomy="full",
    )
    run.approve().review()
    assert run.calls[1]["observations"][0]["output"] == "hello"
    assert site.connections == 1
    assert tried(processes(run)[0]) == {site.host: True}


def test_its_output_is_redacted(ws):
    ws.write(".env", "TOKEN=abcdefgh12345678\n")
    run = ws.run(sh(f"cat .env; {SERVE}", background="web"), draft=True, autonomy="full")
    run.approve().completes()
    assert "TOKEN=[redacted" in processes(run)[0]["output"]


def test_a_lost_process_is_not_restarted_and_the_planner_is_told_once(ws, model):
    model.script(
        [plan(task("t")), use("shell", command=SERVE, background="web")],
        use("helix_ask", question="Go on?"),
        use("shell", command="true"),
        [done("t"), finish()],
    )
    run = ws.start(goal="Serve", draft=True, autonomy="full")
    card = run.card("question")
    Process.objects.update(status="lost")  # as another worker does when the lease runs out
    until(lambda: not servers(), "its keeper to end it")
    run.decide(card, "answer", comment="Yes")
    run.completes()
    assert [("was lost" in request.last) for request in model.requests] == [
        False,
        False,
        True,
        False,
    ]
    assert processes(run)[0]["status"] == "lost"


def test_its_conversation_stays_with_its_worker(idle_ws, start_driver):
    driver = start_driver()
    idle_ws.rule("ask", prefix="true")
    run = start(idle_ws, sh("true"))
    card = run.card()
    driver.stop()
    run.decide(card, "approve")
    elsewhere = Lease(cluster="elsewhere")
    assert queue.claim(elsewhere, []) == []
    assert [journal.run.pk for journal in queue.claim(Lease(cluster="tests"), [])] == [run.id]


# It also makes and removes files as fast as it can, as an atomic write does.
BUSY = """
import itertools, os, socket, sys, time
server = socket.create_server(("127.0.0.1", 8123))
for number in itertools.count():
    with open(sys.argv[1], "a") as log:
        print(number, file=log)
    open(f"{number}.log", "w").close()
    time.sleep(0.002)
    os.remove(f"{number}.log")
"""


def beside_a_writer(project, name, *steps):
    project.write(".gitignore", "*.log\n*.cache\n")
    writer = sh(f"python3 -c '{BUSY}' {name}", background="writer")
    return project.run(writer, sh("echo new > a.txt"), *steps, draft=True, autonomy="full")


def shown_lines(card, name):
    (diff,) = [change["diff"] for change in card["changes"] if change["path"] == name]
    return [line[1:] for line in diff.splitlines() if line[:1] == "+" and line[1:].isdigit()]


def test_approval_applies_the_diff_that_was_shown_whatever_a_process_writes_later(project):
    run = beside_a_writer(project, "count.txt")
    card = run.review()
    run.decide(card, "approve")
    run.completes()
    assert project.read("count.txt").split() == shown_lines(card, "count.txt")


def test_a_branch_holds_the_diff_that_was_shown_whatever_a_process_writes_later(project, git):
    run = beside_a_writer(project, "count.txt", sh("ln -s a.txt link"))
    card = run.review()
    run.decide(card, "branch", branch="work")
    run.completes()
    assert git("show", "work:count.txt").split() == shown_lines(card, "count.txt")
    assert git("show", "work:link") == "a.txt"


@pytest.mark.parametrize("name", ["server.cache", "nohup.out"])
def test_a_log_or_an_ignored_file_does_not_make_a_card_stale(project, site, name):
    run = beside_a_writer(project, name, sh(f"curl -s {site.url}", network=True))
    run.approve().review()
    assert site.connections == 1


def test_any_other_file_does_and_stopping_the_process_is_the_way_out(project, site):
    run = beside_a_writer(project, "count.txt", sh(f"curl -s {site.url}", network=True))
    card = run.card()
    (written,) = copies()[0].glob("tree/count.txt")
    size = written.stat().st_size
    until(lambda: written.stat().st_size > size)
    run.decide(card, "approve")
    assert any("stop that first: writer" in reason for reason in run.card()["reasons"])
    (process,) = processes(run)
    run.api.post(f"conversations/{run.conversation}/processes/{process['id']}/stop/", expect=202)
    becomes(run, "stopped")
    run.approve().approve().review()
    assert site.connections == 1
