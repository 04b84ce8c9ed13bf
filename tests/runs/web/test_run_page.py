"""What a run's page says while the run is paused."""

import re

from runs.services.access import Actor
from runs.web.run_sockets import RunPage
from runs.web.text import dollars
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


def test_the_page_says_who_paused_resumed_and_cancelled_the_run(ws, ada):
    run = ws.run(step("write_file", path="a", content="a"))
    run.card()
    for action in ("pause", "resume", "cancel"):
        run.do(action)
    said = re.findall(r"(\w+) by ada\.", ada.get(f"/runs/{run.id}/").text)
    assert said == ["Paused", "Resumed", "Cancelled"]


def test_the_card_of_a_finished_call_does_not_say_that_a_pause_holds_it_up(ws, ada):
    run = ws.run(step("write_file", path="a", content="a"), step("wait", seconds=3600))
    run.approve().reaches("sleeping")
    run.do("pause")
    assert "The run is paused." not in ada.get(f"/cards/{run.cards[-1]['id']}/").text


def test_a_small_cost_does_not_look_free():
    assert list(map(dollars, (0, 0.003, 0.012))) == ["$0.00", "<$0.01", "$0.01"]


def test_a_live_update_of_a_goal_takes_few_queries(ws, model, django_assert_max_num_queries):
    model.script(use("wait", seconds=3600))
    run = ws.start(goal="Wait for an hour").reaches("sleeping")
    page = RunPage()
    page.scope = {"url_route": {"kwargs": {"id": run.id}}}
    page.query, page.after, page.actor = {}, 0, Actor(ws.api.user)
    page.admit(page.actor)
    page.news()
    run.set_level(autonomy="advisory")
    with django_assert_max_num_queries(10):
        assert page.news()


def test_opening_a_runs_page_takes_few_queries(ws, ada, django_assert_max_num_queries):
    run = ws.run(step("write_file", path="a", content="x"))
    run.card()
    with django_assert_max_num_queries(25):
        assert ada.get(f"/runs/{run.id}/").status_code == 200
