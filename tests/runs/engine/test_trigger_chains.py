"""Runs that lead to runs: a chain of triggers ends, and firing one holds up no other run."""

import threading
from datetime import UTC, datetime

import pytest
from django.db import connection

from runs.models import Event, Trigger
from runs.models import Run as Row
from runs.planners.runbook import reader
from tests.support.api import runbook, sh, step
from tests.support.delegation import delegate
from tests.support.model import finish, use
from tests.support.triggers import BELLS, LOOK, add, fire, saved
from tests.support.waiting import until
from tools.secrets.secret_files import SecretFiles


@pytest.fixture
def bells(ws, plugin):
    plugin("bells.py", BELLS)
    ws.grant("ring")
    return ws


def fire_because_of(ws, run_id, expect=202):
    return ws.api.post("triggers/again/", {}, expect, headers={"Helix-Cause": run_id})


def test_a_chain_through_child_runs_ends_after_four(bells, model):
    def reply(request):
        if request.results:
            return finish()
        if "# Goal\\nlead" in request.text:
            return delegate(("", "job"))
        return use("ring", names=["again"])

    model.otherwise = reply
    bells.api.post(f"workspaces/{bells.id}/agents/", {"name": "helper"}, 201)
    add(bells, "again", goal="lead", autonomy="full")
    fire(bells, {}, "again")
    fired = Row.objects.filter(trigger="again")
    refusals = Event.objects.filter(type="warning", text__contains="trigger each other")
    until(lambda: refusals.exists() or fired.count() > 4)
    assert fired.count() == 4
    fire_because_of(bells, refusals.get().run_id, expect=409)


def test_a_chain_through_outcome_watchers_ends_after_four(ws, sandbox):
    promoted = {**sh("true"), "promotion": {"outcome": {"check": "true", "after_seconds": 0}}}
    add(ws, "again", runbook=saved(ws, runbook(promoted)), autonomy="full")

    def watcher_of(run_id):
        return until(Row.objects.filter(watched__run=run_id).first).pk

    latest = fire(ws, {}, "again").id
    for _ in range(3):
        latest = fire_because_of(ws, watcher_of(latest))["id"]
    fire_because_of(ws, watcher_of(latest), expect=409)


def test_a_persons_follow_up_begins_a_new_chain(idle_ws, model):
    add(idle_ws, "again", goal="Go")
    last = fire(idle_ws, {}, "again")
    Row.objects.update(trigger_depth=3)
    last.do("cancel")
    fire_because_of(idle_ws, last.id, expect=409)
    fire_because_of(idle_ws, last.say("Try once more").id)


class Stall:
    """Stands in front of a function, and holds up the calls that `applies` to."""

    def __init__(self, function, applies):
        self.function, self.applies = function, applies
        self.reached, self.released = threading.Event(), threading.Event()
        self.in_a_transaction = None

    def __call__(self, *arguments):
        if self.applies(*arguments):
            self.in_a_transaction = connection.in_atomic_block
            self.reached.set()
            self.released.wait(60)
        return self.function(*arguments)

    def holds_up_no_run_of(self, ws):
        try:
            assert self.reached.wait(30)
            assert not self.in_a_transaction
            ws.run(LOOK).completes()
        finally:
            self.released.set()


@pytest.mark.parametrize("by", ["call", "schedule"])
def test_reading_a_triggers_runbook_holds_up_no_other_run(bells, monkeypatch, by):
    book = runbook(LOOK, name="slow")
    add(bells, "slow", runbook=saved(bells, book), cron="30 2 1 1 *")
    stall = Stall(reader.check_with_inputs, lambda text, _: text == book)
    monkeypatch.setattr(reader, "check_with_inputs", stall)
    if by == "call":
        bells.run(step("ring", names=["slow"]))
    else:
        Trigger.objects.update(next_at=datetime(2020, 1, 1, tzinfo=UTC))
    stall.holds_up_no_run_of(bells)
    until(Row.objects.filter(trigger="slow", status="completed").exists)
    assert Row.objects.filter(trigger="slow").count() == 1


def test_an_emitted_payload_is_redacted_outside_any_transaction(bells, monkeypatch):
    bells.write(".env", "TOKEN=Zq81-kTx0-77abQ\n")
    book = runbook(LOOK, inputs={"from": {}})
    add(bells, "told", runbook=saved(bells, book))
    find, in_a_transaction = SecretFiles.find, []

    def watched(*arguments):
        in_a_transaction.append(connection.in_atomic_block)
        return find(*arguments)

    monkeypatch.setattr(SecretFiles, "find", watched)
    bells.run(step("ring", names=["told"], sender="Zq81-kTx0-77abQ")).completes()
    assert Row.objects.get(trigger="told").inputs["from"].startswith("[redacted:")
    assert not any(in_a_transaction)
