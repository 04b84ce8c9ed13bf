"""Runs that change hands, with drivers on threads. Real kills are in tests/e2e."""

from concurrent.futures import Future
from contextlib import suppress
from datetime import timedelta

import pytest
from django.utils import timezone

from runs.audit.ledger import record
from runs.cluster import leases, queue
from runs.cluster.session import Session
from runs.engine.calls import fence
from runs.engine.state.journal import Fenced, Journal
from runs.models import Event, Lease, Run, RunStatus
from runs.services.system import audit
from tests.support.api import sh, step
from tests.support.http import Inbox
from tests.support.waiting import until
from tools import registry
from tools.base import Effect
from tools.core.risk import Risk

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture(autouse=True)
def end_as_a_driver_does():
    yield
    fence.disconnect()


def take_by_hand(stop_at):
    """Act as a driver up to the job before which `stop_at()` holds, and then lose the lease."""
    lease = leases.take("by hand")
    session = Session(*queue.claim(lease, [], 1))
    while (job := session.advance()) and not stop_at():
        session.future = finished(job.work())
    Lease.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    return session, job


def finished(value):
    future = Future()
    future.set_result(value)
    return future


def has_intent():
    return Run.objects.filter(calls__finished_at=None, calls__effect__gt="").exists()


@pytest.fixture
def ledger(monkeypatch, idle_ws):
    """Registers a tool `pay` with these options, and gives the keys that it was called with."""
    monkeypatch.setattr(registry, "_own", dict(registry.own_tools()))
    keys = []

    def register(**options):
        @registry.tool(risk=Risk.WRITE, **options)
        def pay(context) -> str:
            """Pay."""
            keys.append(context.idempotency_key)
            return "paid"

        idle_ws.set(grants=["pay"])
        return keys

    return register


def test_a_driver_that_lost_its_run_can_neither_apply_nor_write(idle_ws, start_driver):
    run = idle_ws.run(sh("echo once >> log"), autonomy="full")
    session, apply = take_by_hand(has_intent)
    start_driver()
    run.completes()
    (idle_ws / "log").unlink()
    events = run.events

    with pytest.raises(Fenced):
        apply.work()
    session.future = finished(None)
    assert session.advance() is None
    assert not (idle_ws / "log").exists()
    assert run.events == events


def test_an_apply_that_was_done_but_not_recorded_is_not_done_again(idle_ws, start_driver):
    run = idle_ws.run(sh("echo once >> log"), autonomy="full")
    take_by_hand(has_intent)[1].work()
    start_driver()
    assert run.completes().statuses == ["succeeded"]
    assert idle_ws.read("log") == "once\n"


def test_a_half_done_apply_is_finished_even_when_cancelled(idle_ws, start_driver):
    run = idle_ws.run(sh("echo a > a; echo b > b"), sh("touch never"), autonomy="full")
    take_by_hand(has_intent)[1].work()
    (idle_ws / "b").unlink()
    run.do("cancel")
    start_driver()
    run.rests("cancelled")
    assert sorted(path.name for path in idle_ws.root.iterdir()) == ["a", "b"]


def test_a_file_that_is_neither_before_nor_after_is_in_doubt(idle_ws, start_driver):
    run = idle_ws.run(sh("echo a > a"), autonomy="full")
    take_by_hand(has_intent)
    idle_ws.write("a", "someone else's")
    start_driver()
    assert "changed a since" in run.card("in_doubt")["reasons"][0]
    assert idle_ws.read("a") == "someone else's"


def test_an_idempotent_call_is_run_again_with_the_same_key(idle_ws, start_driver, ledger):
    keys = ledger(effect=Effect.IDEMPOTENT)
    run = idle_ws.run(step("pay"), autonomy="full")
    take_by_hand(has_intent)[1].work()
    start_driver()
    assert keys == [run.completes().calls[0]["id"]] * 2


@pytest.mark.parametrize("happened", [True, False])
def test_reconcile_settles_an_irreversible_call(idle_ws, start_driver, ledger, happened):
    keys = ledger(reconcile=lambda context: "found it" if context.idempotency_key in keys else None)
    run = idle_ws.run(step("pay"), autonomy="full")
    job = take_by_hand(has_intent)[1]
    if happened:
        job.work()
    start_driver()
    assert run.completes().output == ("found it" if happened else "paid")
    assert len(keys) == 1


@pytest.mark.parametrize(
    ("choice", "status", "calls"),
    [("happened", "completed", 1), ("retry", "completed", 2), ("stop", "cancelled", 1)],
)
def test_an_irreversible_call_goes_to_a_person(
    idle_ws, start_driver, ledger, choice, status, calls
):
    keys = ledger()
    run = idle_ws.run(step("pay", retries=5), autonomy="full")
    take_by_hand(has_intent)[1].work()
    start_driver()
    assert run.card("in_doubt")["choices"] == ["happened", "retry", "stop"]
    assert (run.statuses, len(keys)) == (["in_doubt"], 1)
    run.choose(choice, "in_doubt").rests(status)
    assert len(set(keys)) == len(keys) == calls


def test_a_timeout_of_an_irreversible_command_is_in_doubt(ws, counter):
    counter.open.clear()
    run = ws.run(sh(counter.command, timeout=5, retries=3), autonomy="full", threshold="external")
    assert "Timed out" in run.card("in_doubt")["reasons"][0]
    assert len(counter.hits) == 1


def test_a_driver_whose_time_is_up_finishes_its_call_and_begins_no_other(idle_ws, start_driver):
    idle_ws.set(grants=["http_request"], hosts=["127.0.0.1"])
    with Inbox().running() as inbox:
        inbox.open.clear()
        post = step("http_request", method="POST", url=inbox.url, body="once")
        run = idle_ws.run(post, post, autonomy="full", threshold="external")
        first = start_driver()
        inbox.received(1)
        first.driver.box_ends = 0
        until(Lease.objects.filter(draining=True).exists)
        inbox.open.set()
        first.join(30)
        assert (run.status, run.statuses, len(inbox.requests)) == ("queued", ["succeeded"], 1)
        start_driver()
        run.completes()
        assert len(inbox.requests) == 2


def test_the_ledger_is_written_last_and_not_for_what_was_rolled_back(idle_ws):
    run, entries = idle_ws.run(sh("true")), Event.objects.filter(type__startswith="tried")
    with Journal.open(run.id):
        record("ada", "tried.kept")
        with suppress(Fenced), Journal.open(run.id):
            record("ada", "tried.dropped")
            raise Fenced
        assert not entries.exists()
    assert [entry.type for entry in entries.all()] == ["tried.kept"]
    audit.verify()


def test_a_fault_in_the_controller_stops_only_its_run(ws, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr("runs.engine.state.tasks.complete", lambda *_: 1 / 0)
        run = ws.run(sh("echo once >> log"), autonomy="full")
        assert "ZeroDivisionError" in run.card("question")["reasons"][0]
    run.say("Again").completes()
    assert ws.read("log") == "once\n"


def test_only_the_transitions_of_the_table_are_possible(idle_ws):
    run = idle_ws.run(sh("true"))
    with pytest.raises(ValueError, match="queued to completed"), Journal.open(run.id) as journal:
        journal.set_status(RunStatus.COMPLETED)


def test_a_call_is_in_doubt_even_if_its_arguments_are_no_longer_valid(idle_ws, start_driver):
    idle_ws.write(".env", "A=1")
    run = idle_ws.run(sh("mv .env old", secrets=[".env"]))
    first = start_driver()
    card = run.card()
    first.stop()
    run.decide(card, "approve")
    take_by_hand(has_intent)[1].work()
    start_driver()
    run.card("in_doubt")
