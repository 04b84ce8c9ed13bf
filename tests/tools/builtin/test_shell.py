"""Commands that would hang or leave something behind."""

import pytest

from tests.support.api import sh
from tests.support.server import processes_with
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture(params=["auto", "off"])
def run_command(request, ws, settings):
    """With the sandbox, and without it."""
    settings.HELIX_SANDBOX = request.param

    def start(command, **args):
        run = ws.run(sh(command, **args), autonomy="full")
        return run.approve() if request.param == "off" else run

    return start


def test_a_background_child_is_ended_and_reported(run_command, ws):
    marker = f"sleep 600.{ws.root.stat().st_ino}"
    output = run_command(f"{marker} & echo ok").completes().output
    assert output.startswith("ok\n")
    assert "was ended" in output
    until(lambda: not processes_with(marker))


def test_a_child_that_ends_just_after_its_parent_is_not_reported(ws):
    """As git's helper for HTTP does, when a push fails."""
    command = "exec 3> >(read -r _; sleep 0.02); echo ok"
    assert ws.run(sh(command), autonomy="full").completes().output == "ok\n"


def test_nothing_waits_for_a_pager_an_editor_or_input(run_command, ws, git):
    git("commit", "-qm", "First", "--allow-empty")
    git("config", "core.pager", "sleep 600")
    assert "First" in run_command("git log; cat").completes().output


def test_a_commit_without_a_message_ends(ws, git):
    run = ws.run(sh("git commit --allow-empty"), autonomy="full").rests("failed")
    assert "empty commit message" in run.output


def test_a_timeout_stops_the_command_and_discards_its_changes(ws):
    marker = f"sleep 600.{ws.root.stat().st_ino}"
    run = ws.run(sh(f"touch a; echo begun; {marker}", timeout=5), autonomy="full").rests("failed")
    assert run.output == "begun\n[Timed out after 5 s. Nothing was changed.]"
    assert not (ws / "a").exists()
    until(lambda: not processes_with(marker))
