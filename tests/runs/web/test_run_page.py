"""What a run's page says while the run is paused."""

from tests.support.api import runbook, step
from tests.support.model import use

INVITATION = "send a message to say what should change"


def test_a_paused_runbook_invites_no_message(ws, ada):
    run = ws.run(step("write_file", path="a", content="a")).choose("reject")
    page = ada.get(f"/runs/{run.id}/")
    assert INVITATION not in page.text
    assert "it reads no messages" in page.text


def test_a_paused_goal_invites_a_message(ws, ada, model):
    model.script(use("wait", seconds=3600))
    run = ws.start(goal="Wait for an hour").reaches("sleeping")
    run.do("pause")
    assert INVITATION in ada.get(f"/runs/{run.id}/").text


def test_an_ended_runbook_takes_a_message_unless_a_later_runbook_would_get_it(ws, ada):
    run = ws.run(step("list_files")).completes()
    assert ada.get(f"/runs/{run.id}/").context["message_is_read"]
    later = {"conversation": run.conversation, "runbook": runbook(step("wait", seconds=3600))}
    ws.api.post("runs/", later, 202)
    assert not ada.get(f"/runs/{run.id}/").context["message_is_read"]


def test_a_wait_in_a_paused_run_is_shown_as_paused(ws, ada):
    run = ws.run(step("wait", seconds=3600)).reaches("sleeping")
    run.do("pause")
    assert 'class="step paused"' in ada.get(f"/runs/{run.id}/").text
    assert 'class="state paused"' in ada.get(f"/calls/{run.calls[0]['id']}/").text
