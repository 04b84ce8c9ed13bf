"""A provider that refuses, is overloaded, or allows less than it is sent."""

import pytest
from django.utils import timezone

from runs.engine.planning import model_requests
from runs.models import Run
from tests.support.model import Fail, Say, finish, use


@pytest.mark.parametrize(
    ("model", "reason"),
    [
        ("openai", "Not this."),
        ("responses", "Not this."),
        ("anthropic", "Not this."),
        ("gemini", "SAFETY"),
    ],
    indirect=["model"],
)
def test_a_refusal_is_one_card_and_nothing_of_it_runs(ws, model, reason):
    model.script(Say(calls=[use("list_files")], refusal="Not this."))
    run = ws.start(goal="Go")
    assert reason in run.card("question")["reasons"][0]
    assert run.calls == []
    assert len(model.requests) == 1
    assert run.data["usage"]["tokens"] > 0
    model.script(finish())
    run.say("It is my own server").completes()


def test_an_overloaded_model_is_tried_again_and_the_page_says_why(ws, model, client):
    model.script(Fail(529, "Overloaded <now>", {"Retry-After": 3000}), finish())
    run = ws.start(goal="Go").reaches("sleeping")
    client.force_login(ws.api.user)
    page = client.get(f"/runs/{run.id}/", follow=True).text
    assert "answered 529: Overloaded &lt;now&gt;" in page
    assert "Trying again at" in page
    Run.objects.update(wake_at=timezone.now())
    assert run.completes().cards == []


@pytest.mark.parametrize("retry_after", [None, 0, 1])
def test_the_tries_last_a_quarter_of_an_hour(retry_after):
    tries = range(1, model_requests._MOST_OUTAGES + 1)
    assert 900 <= sum(model_requests._wait(each, retry_after) for each in tries) < 1000


def test_a_request_larger_than_a_minutes_allowance_is_made_smaller(ws, model):
    ws.write("long", "word " * 6000)
    script = iter([use("read_file", path="long"), finish()])
    said = "Request too large for it on tokens per min (TPM): Limit 5000, Requested {}."
    model.otherwise = lambda request: (
        Fail(429, said.format(request.tokens)) if request.tokens > 5000 else next(script)
    )
    assert ws.start(goal="Read").completes().cards == []
    assert len(model.requests) == 3


def test_a_request_that_cannot_be_made_smaller_opens_a_card(ws, model):
    model.otherwise = Fail(429, "Request too large: Limit 100, Requested 2000.")
    assert "cannot send less" in ws.start(goal="Go").card("question")["reasons"][0]
    assert len(model.requests) <= 2


@pytest.mark.parametrize("model", ["anthropic"], indirect=True)
def test_a_card_shows_the_reason_that_a_model_gave_only_in_its_thinking(
    ws, model, settings, client
):
    settings.HELIX_MODEL = "anthropic:claude-opus-5-5"
    model.script(Say(calls=[use("list_files")], reasoning="Hmm.\n\nI need the names first."))
    run = ws.start(goal="Go", autonomy="advisory")
    run.card()
    client.force_login(ws.api.user)
    page = client.get(f"/runs/{run.id}/", follow=True).text
    assert "The agent says</b><p>I need the names first." in page
    assert model.requests[0].body["thinking"]["display"] == "summarized"
