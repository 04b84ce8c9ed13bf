"""Locks are taken in one order, so PostgreSQL never has a deadlock to break."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, contextmanager, suppress

import pytest
from django.db import OperationalError, connection, transaction

from runs import locks
from runs.cluster import leases
from runs.cluster.driver import Driver
from runs.engine.state import calls
from runs.engine.state.journal import Journal
from runs.errors import Refusal
from runs.models import (
    Approval,
    Conversation,
    Decision,
    Delivery,
    Ledger,
    SavedModel,
    Trigger,
    Workspace,
)
from runs.models import Run as Row
from runs.services.access import Actor
from runs.services.accounts import accounts, invitations
from runs.services.runs import conversations, deciding, steering
from runs.services.system import language_models
from runs.services.workspaces import triggers, workspaces
from tests.support.api import runbook, sh, step
from tests.support.delegation import by_goal, children, delegate
from tests.support.gate import Agent
from tests.support.model import finish, use
from tests.support.triggers import BELLS, LOOK
from tests.support.waiting import until

on_postgresql = pytest.mark.skipif(
    connection.vendor != "postgresql", reason="SQLite has only one lock."
)


@pytest.fixture(autouse=True)
def no_deadlock(caplog):
    """The driver and the API both survive a deadlock, and log it."""
    yield
    logged = [record.getMessage() for record in caplog.get_records("call")]
    assert [message for message in logged if "deadlock detected" in message] == []


@pytest.fixture
def bells(idle_ws, plugin):
    """A workspace with the tool `ring`, and the triggers `a` and `b`."""
    plugin("bells.py", BELLS)
    idle_ws.grant("ring", "take")
    route = f"workspaces/{idle_ws.id}"
    book = idle_ws.api.post(f"{route}/runbooks/", {"text": runbook(LOOK)}, 201)["id"]
    for name in "ab":
        idle_ws.api.post(f"{route}/triggers/", {"name": name, "runbook": book}, 201)
    return idle_ws


@pytest.fixture
def actor(api):
    return Actor(api.user)


def one_value(statement):
    with connection.cursor() as cursor:
        return cursor.execute(statement).fetchone()[0]


def on_its_own_connection(work):
    with closing(connection):
        return work()


@contextmanager
def queue_behind(*querysets):
    """Hold these rows. Gives a function that starts some work and returns once that waits.

    So transactions are stopped half-way, in a known order, and then let go together.
    """
    started = []

    def line_up(work):
        started.append(pool.submit(on_its_own_connection, work))
        waiting = "SELECT count(DISTINCT pid) FROM pg_locks WHERE NOT granted"
        until(lambda: one_value(waiting) >= len(started), "it to wait for a lock")

    with ThreadPoolExecutor() as pool, transaction.atomic():
        for rows in querysets:
            list(rows.select_for_update(no_key=True))
        yield line_up
    for future in started:
        future.result()


@on_postgresql
def test_two_calls_fire_two_triggers_in_opposite_orders(bells, start_driver):
    runs = [bells.run(step("ring", names=names)) for names in (["a", "b"], ["b", "a"])]
    for run in runs:
        run.do("pause")
    with queue_behind(Workspace.objects, Trigger.objects) as line_up:
        for run in runs:  # a driver that waits takes no other run, so each has its own
            line_up(lambda run=run: (start_driver(), run.do("resume")))
    for run in runs:
        run.completes()
    assert Row.objects.exclude(trigger="").count() == 4


@on_postgresql
def test_a_parent_is_paused_while_its_extended_children_share_a_commit(
    idle_ws, model, start_driver
):
    idle_ws.api.post(f"workspaces/{idle_ws.id}/agents/", {"name": "helper"}, 201)
    looks = [use("list_files"), use("list_files"), finish()]
    by_goal(model, lead=[delegate(("", "x"), ("", "y"))], x=looks, y=list(looks))
    thread = start_driver()
    run = idle_ws.start(goal="lead", budget={"turns": 4}).reaches("sleeping")
    pair = sorted(children(run), key=lambda child: child.id)
    cards = [child.card("budget") for child in pair]
    thread.stop()
    for child, card in zip(pair, cards, strict=True):
        child.decide(card, "extend", budget={"turns": 5})
    driver = Driver("tests")
    driver.lease = leases.take("tests")
    driver._claim()
    # A row that is rewritten moves to the table's end. So the pause meets the first child last.
    Row.objects.filter(pk=pair[0].id).update(cooldown="moved")

    with queue_behind(Row.objects.filter(pk=pair[1].id)) as line_up:
        line_up(lambda: run.do("pause"))
        line_up(driver._advance)
    assert run.status == "paused"


@on_postgresql
def test_a_level_changes_while_the_workspace_lowers_its_cap(idle_ws):
    run = idle_ws.run(LOOK, autonomy="full")
    with queue_behind(Conversation.objects) as line_up:
        line_up(lambda: run.set_level(threshold="external"))
        line_up(lambda: idle_ws.set(max_autonomy="semi"))
    assert Conversation.objects.get().autonomy == "semi"


@on_postgresql
def test_a_level_changes_while_an_agent_asks_at_the_gate(ws):
    agent = Agent(ws, ws.api)
    agent.ask("1", command="ls")
    agent.run.reaches("sleeping")
    with queue_behind(Row.objects) as line_up:
        line_up(lambda: agent.run.set_level(autonomy="full"))
        line_up(lambda: agent.ask("2", command="ls"))


@on_postgresql
def test_an_admin_starts_a_run_while_an_account_changes(idle_ws, actor):
    accounts.add_user(username="bob")
    with queue_behind(Ledger.objects) as line_up:
        line_up(lambda: idle_ws.run(LOOK))
        line_up(lambda: accounts.update_user(actor=actor, username="bob", active=False))


@on_postgresql
def test_a_run_delegates_while_another_is_queued_in_its_conversation(idle_ws, model, start_driver):
    idle_ws.api.post(f"workspaces/{idle_ws.id}/agents/", {"name": "helper"}, 201)
    by_goal(model, lead=[delegate(("", "job")), finish()], job=[finish()])
    run = idle_ws.start(goal="lead")
    following = {"conversation": run.conversation, "runbook": runbook(LOOK)}
    with queue_behind(Ledger.objects) as line_up:
        line_up(start_driver)
        line_up(lambda: idle_ws.api.post("runs/", following, 202))
    run.completes()


@on_postgresql
def test_an_invitation_is_accepted_while_its_workspace_changes(idle_ws, actor):
    link = invitations.create(actor=actor, workspace_id=idle_ws.id, role="viewer")
    key = link.rstrip("/").rpartition("/")[2]
    with queue_behind(Ledger.objects) as line_up:
        line_up(lambda: invitations.accept(key=key, username="bob", password="correct horse 9"))
        line_up(lambda: idle_ws.set(stuck_turns=9))


@on_postgresql
def test_a_trigger_is_removed_while_its_workspace_is(bells):
    with queue_behind(Trigger.objects) as line_up:
        line_up(lambda: triggers.remove(actor=Actor(bells.api.user), name="a"))
        line_up(lambda: bells.api.delete(f"workspaces/{bells.id}/"))


@on_postgresql
def test_two_models_are_saved_at_once(actor):
    def save(name):
        language_models.save(actor=actor, name=f"openai:{name}", role="")

    save("one")
    save("two")
    with queue_behind(SavedModel.objects) as line_up:
        line_up(lambda: save("one"))
        line_up(lambda: save("two"))


@on_postgresql
def test_a_run_ends_while_its_receiver_is_removed(idle_ws):
    body = {"channel": "webhook", "address": "http://127.0.0.1:9/"}
    receiver = idle_ws.api.post(f"workspaces/{idle_ws.id}/receivers/", body, 201)
    run = idle_ws.run(LOOK)
    with ThreadPoolExecutor() as pool, queue_behind(Ledger.objects) as line_up:
        line_up(lambda: idle_ws.api.delete(f"receivers/{receiver['id']}/"))
        assert pool.submit(run.do, "cancel").result(30)["status"] == "cancelled"
    assert not Delivery.objects.exists()


def meddle(actor, workspace_id, seed):
    """Do at random what people can do, until enough children's budgets have been extended."""
    pick = random.Random(seed).choice
    leads = list(Row.objects.filter(goal="lead"))

    def decide():
        for card in Approval.objects.filter(status="pending").order_by("?")[:4]:
            choice = card.choices[0]
            more = {"turns": card.run.usage["turns"] + 1} if choice == "extend" else None
            given = {"choice": choice, "digest": card.digest, "comment": "Go on", "budget": more}
            deciding.decide(actor=actor, approval_id=card.pk, **given)

    def pause_and_resume():
        lead = pick(leads)
        steering.pause(actor=actor, run_id=lead.pk)
        steering.resume(actor=actor, run_id=lead.pk)

    def fire_and_cancel():
        run = triggers.emit(actor=actor, name=pick("ab"), payload={})
        steering.cancel(actor=actor, run_id=run.pk)

    def change_a_conversation():
        conversation_id = pick(leads).conversation_id
        conversations.update(
            actor=actor, conversation_id=conversation_id, stuck_turns=pick([50, 60])
        )

    def change_the_workspace():
        workspaces.update(actor=actor, workspace_id=workspace_id, stuck_turns=pick([50, 60]))

    actions = [
        *(decide, decide, pause_and_resume, fire_and_cancel),
        *(change_a_conversation, change_the_workspace),
    ]

    def act():
        with suppress(Refusal):
            pick(actions)()
        return Decision.objects.filter(choice="extend").count() >= 24

    until(act, "the budgets to be extended", timeout=120)


@on_postgresql
def test_any_mix_of_steering_deciding_firing_and_settings_has_no_deadlock(
    bells, model, start_driver, actor, sandbox
):
    counted = "SELECT deadlocks FROM pg_stat_database WHERE datname = current_database()"
    before, chance = one_value(counted), random.Random(1)
    bells.api.post(f"workspaces/{bells.id}/agents/", {"name": "helper"}, 201)

    def reply(request):
        if "# Goal\\nlead" in request.text:
            return delegate(*[("", "job")] * 3)
        return use("ring", names=chance.sample("ab", 2))

    model.otherwise = reply
    drivers = [start_driver() for _ in range(3)]
    for _ in range(2):
        bells.start("full", goal="lead", budget={"turns": 4})
    until(lambda: Approval.objects.filter(kind="budget").count() == 6)
    promoted = {**sh("true"), "promotion": {"outcome": {"check": "true", "after_seconds": 0}}}
    for _ in range(3):
        keys = [step("take", number=number) for number in chance.sample(range(3), 3)]
        bells.run(*keys, promoted, autonomy="full")
    with ThreadPoolExecutor() as pool:
        work = [lambda seed=seed: meddle(actor, bells.id, seed) for seed in range(3)]
        list(pool.map(on_its_own_connection, work))
    assert all(driver.is_alive() for driver in drivers)
    assert not Approval.objects.filter(kind__in=["in_doubt", "question"]).exists()
    for driver in drivers:
        driver.stop()
    assert one_value(counted) == before


def test_a_finished_call_keeps_its_result_when_its_transaction_is_aborted(
    bells, start_driver, monkeypatch
):
    observe, aborts = calls.observe, [OperationalError("The transaction was aborted.")]

    def abort_once(journal, call, *args, **options):
        observe(journal, call, *args, **options)
        if call.tool == "ring" and aborts:
            raise aborts.pop()

    monkeypatch.setattr(calls, "observe", abort_once)
    start_driver()
    run = bells.run(step("ring", names=["a"])).completes()
    assert not aborts
    assert run.output == "Rung."
    assert bells.read("rung") == "once\n"
    assert Row.objects.filter(trigger="a").count() == 1


def test_a_result_that_the_database_keeps_refusing_goes_to_a_person(
    bells, start_driver, monkeypatch
):
    observe = calls.observe

    def refuse(journal, call, output, **options):
        if output == "Rung.":
            raise OperationalError("The row is too large.")
        observe(journal, call, output, **options)

    monkeypatch.setattr(calls, "observe", refuse)
    start_driver()
    bells.run(step("ring", names=[])).card("in_doubt")
    assert bells.read("rung") == "once\n"


def test_a_lock_that_is_asked_for_out_of_order_is_refused_on_any_database(idle_ws):
    first, second = idle_ws.run(LOOK), idle_ws.run(LOOK)
    with Journal.open(first.id):
        with pytest.raises(locks.OutOfOrder), locks.workspace(idle_ws.id):
            pass
        with pytest.raises(locks.OutOfOrder), Journal.open(second.id):
            pass
    with locks.workspace(idle_ws.id), Journal.open(first.id), Journal.open(second.id) as journal:
        assert journal.run.pk == second.id
