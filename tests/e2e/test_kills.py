"""SIGKILL to every real process, and a restart with nobody's help."""

import pytest

from tests.support.api import sh
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox", "short_lease")


def test_a_run_killed_while_it_works_finishes_and_does_no_step_twice(helix, folder):
    ws = helix.api.workspace(folder)
    run = ws.run(*(sh(f"echo {n} >> log; sleep 0.05") for n in range(24)), autonomy="full")
    for lines in (3, 10, 17):
        until(lambda lines=lines: (ws / "log").exists() and len(ws.read("log").split()) >= lines)
        helix.kill()
        helix.start()
    run.completes(timeout=60)
    assert ws.read("log").split() == [str(n) for n in range(24)]
    assert run.statuses == ["succeeded"] * 24
    assert [event["seq"] for event in run.events] == list(range(1, run.data["seq"] + 1))


def test_a_card_outlives_a_kill_and_still_works(helix, folder):
    ws = helix.api.workspace(folder)
    run = ws.run(sh("echo once >> log"))
    card = run.card()
    helix.kill()
    helix.start()
    assert run.card() == card
    run.approve().completes()
    assert ws.read("log") == "once\n"


def test_a_kill_inside_an_irreversible_call_ends_in_doubt(helix, folder, counter):
    counter.open.clear()
    ws = helix.api.workspace(folder)
    run = ws.run(sh(counter.command, retries=3), sh("true")).approve()
    until(lambda: counter.hits)
    helix.kill()
    counter.open.set()
    helix.start()
    run.card("in_doubt")
    assert run.statuses == ["in_doubt"]
    run.choose("happened", "in_doubt").completes()
    assert len(counter.hits) == 1


@pytest.mark.parametrize("choice", ["happened", "stop"])
def test_what_a_killed_command_changed_is_shown_and_can_be_undone(helix, folder, counter, choice):
    counter.open.clear()
    ws = helix.api.workspace(folder)
    ws.write("notes.txt", "original\n")
    run = ws.run(sh(f"echo replaced > notes.txt; touch new; {counter.command}")).approve()
    until(lambda: counter.hits)
    helix.kill()
    helix.start()
    changes = {change["path"]: change for change in run.card("in_doubt")["changes"]}
    assert list(changes) == ["new", "notes.txt"]
    assert "-original" in changes["notes.txt"]["diff"]
    run.choose(choice, "in_doubt").stands_still()
    run.do("undo")
    assert ws.read("notes.txt") == "original\n"
    assert not (ws / "new").exists()


def test_a_stop_lets_an_irreversible_call_finish(server, folder, counter):
    server.env["HELIX_DRAIN_SECONDS"] = "30"
    counter.open.clear()
    run = server.sign_in().start().api.workspace(folder).run(sh(counter.command)).approve()
    until(lambda: counter.hits)
    family, web = server.family(), server.child("web")
    server.process.terminate()
    web.wait(15)
    counter.open.set()
    server.gone(family)
    server.start()
    assert run.completes().output == "done\n"
    assert len(counter.hits) == 1
