"""Pause, resume, cancel, messages, and the queue of a conversation."""

import shutil
import threading

import pytest

from runs.cluster import leases, queue
from tests.support.api import Run, runbook, sh, step
from tests.support.model import Say, finish, use
from tests.support.server import processes_with
from tests.support.waiting import until
from tools.sandbox.limits import Limits

pytestmark = pytest.mark.usefixtures("sandbox")


def test_pause_lets_the_running_call_finish(ws, counter):
    counter.open.clear()
    run = ws.run(sh(counter.command), sh("touch after"), autonomy="full", threshold="external")
    until(lambda: counter.hits)
    assert run.do("pause")["status"] == "running"
    counter.open.set()
    assert run.rests("paused").statuses == ["succeeded"]
    run.do("resume")
    run.completes()
    assert len(counter.hits) == 1


def test_a_card_stays_open_through_a_pause(ws):
    run = ws.run(sh("touch a"))
    card = run.card()
    run.do("pause")
    assert run.do("resume")["status"] == "waiting"
    run.do("pause")
    run.decide(card, "approve")
    assert run.status == "paused"
    run.do("resume")
    run.completes()


def test_cancel_ends_a_rehearsal_that_ignores_sigterm(ws):
    marker = f"sleep 600.{ws.root.stat().st_ino}"
    run = ws.run(sh(f"touch made; trap '' TERM INT; setsid {marker} & {marker}"), autonomy="full")
    until(lambda: len([p for p in processes_with(marker) if p.name() == "sleep"]) == 2)
    run.do("cancel")
    until(lambda: not processes_with(marker), "an end with no grace", Limits().grace - 1)
    assert run.rests("cancelled").statuses == ["cancelled"]
    assert not (ws / "made").exists()


def test_cancel_closes_the_open_card(ws):
    run = ws.run(sh("touch a"), sh("touch b"))
    card = run.card()
    assert run.do("cancel")["status"] == "cancelled"
    assert "cancelled" in run.decide(card, "approve", 409)["detail"]
    assert set(run.tasks.values()) == {"skipped"}
    for action in ("pause", "resume", "cancel"):
        run.do(action, expect=409)


def test_cancel_does_not_wait_for_the_model(ws, model):
    hold = threading.Event()
    model.script(Say("Let me think", hold=hold))
    run = ws.start(goal="Think")
    until(lambda: model.requests)
    run.do("cancel")
    run.rests("cancelled")
    hold.set()


def test_a_sleeping_run_can_be_paused_and_cancelled(ws):
    run = ws.run(step("wait", seconds=600)).reaches("sleeping")
    run.do("pause")
    run.do("resume")
    assert run.reaches("sleeping").do("cancel")["status"] == "cancelled"


def test_a_message_that_comes_before_the_finish_is_heard(ws, model):
    hold = threading.Event()
    model.script(Say("Nearly", [finish()], hold=hold), use("list_files"), finish("Both done"))
    run = ws.start(goal="Go")
    until(lambda: model.requests)
    assert run.say("Also list the files").id == run.id
    hold.set()
    assert run.completes().data["result"]["summary"].startswith("Both done")
    assert "Also list the files" in model.requests[1].last


def test_a_message_answers_a_question_and_later_starts_the_next_run(ws, model):
    model.script(use("helix_ask", question="Which colour?"), finish(), finish())
    run = ws.start(goal="Paint")
    assert run.card("question")["reasons"] == ["Which colour?"]
    run.say("Blue").completes()
    assert model.requests[1].results == ["Blue"]
    following = run.say("Now the door").completes()
    assert (following.id != run.id, following.conversation) == (True, run.conversation)


def test_later_runs_of_a_conversation_queue(ws):
    first = ws.run(sh("echo 1 >> log"))
    first.card()
    body = {"conversation": first.conversation, "runbook": runbook(step("read_file", path="log"))}
    second = Run(ws.api, ws.api.post("runs/", body, 202))
    ws.run(step("list_files")).completes()
    assert second.status == "queued"
    first.approve().completes()
    assert second.completes().output == "1\n"


def test_a_folder_that_is_gone_stops_the_run_until_it_is_back(ws):
    run = ws.run(sh("touch a"))
    card = run.card("plan")
    shutil.move(ws.root, ws.root.with_name("moved"))
    run.decide(card, "approve")
    assert "is gone" in run.card("question")["reasons"][0]
    shutil.move(ws.root.with_name("moved"), ws.root)
    run.say("It is back").completes()


def test_a_message_after_a_cancel_starts_the_next_run(idle_ws, model):
    run = idle_ws.run(sh("true"))
    queue.claim(leases.take("slow to stop"), [], 1)
    run.do("cancel")
    assert run.say("Something else").id != run.id
