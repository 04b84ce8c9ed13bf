"""The reads of one reply run at once, and overtake nothing."""

import pytest

from tests.support.model import finish, plan, use
from tests.support.waiting import until
from tools import registry
from tools.base import Effect
from tools.core.risk import Risk

ASK = use("helix_ask", question="What now?")


def read(path):
    return use("read_file", path=path)


def outputs(run):
    return [seen["output"] for call in run.calls for seen in call["observations"]]


@pytest.fixture
def arrived(monkeypatch, idle_ws):
    """Grants a read `meet` that ends only once the named read has begun. Gives those that have."""
    monkeypatch.setattr(registry, "_own", dict(registry.own_tools()))
    names = []

    @registry.tool(risk=Risk.SAFE, effect=Effect.NONE, side_by_side=True)
    def meet(context, name: str, waits_for: str) -> str:
        """Meet."""
        names.append(name)
        until(lambda: context.checkpoint() or waits_for in names)
        return name

    idle_ws.grant("meet")
    return names


def meetings(**waits):
    return [use("meet", name=name, waits_for=other) for name, other in waits.items()]


def test_reads_that_wait_for_each_other_all_end_and_are_recorded_in_order(ws, model, arrived):
    ws.write("f", "text\n")
    model.script([*meetings(a="c", b="c"), read("f"), *meetings(c="a")], finish())
    run = ws.start(goal="Look").completes()
    assert outputs(run) == ["a", "b", "1\ttext\n", "c"]
    told = [event["data"] for event in run.events if event["type"] == "call.status"]
    assert [(each["call"], each["status"]) for each in told] == [
        (call["id"], status) for status in ("running", "succeeded") for call in run.calls
    ]
    assert run.data["usage"]["tool_calls"] == 4


def test_queries_that_only_read_go_together_and_one_that_writes_does_not(ws, model):
    ws.grant("sql")
    queries = ("create table t(n)", "select 1", "select 2", "insert into t values (7)")
    calls = [use("sql", database="db", query=query) for query in (*queries, "select n from t")]
    model.script(plan("work"), calls, ASK)
    run = ws.start(goal="Go", autonomy="full")
    run.card("question")
    told = [event["data"]["status"] for event in run.events if event["type"] == "call.status"]
    assert told[2:6] == ["running", "running", "succeeded", "succeeded"]
    assert "7" in outputs(run)[-1]


def test_a_read_sees_the_write_before_it_and_not_the_one_after(ws, model):
    ws.write("f", "old\n")
    edit = use("edit_file", path="f", old="old", new="new")
    model.script(plan("work"), [read("f"), read("f"), edit, read("f"), read("f")], ASK)
    run = ws.start(goal="Go", autonomy="full")
    run.card("question")
    assert outputs(run) == ["1\told\n", "1\told\n", "Edited f.", "1\tnew\n", "1\tnew\n"]


def test_no_read_overtakes_a_card_or_outlives_its_rejection(ws, model):
    for name in ("f", "asked"):
        ws.write(name, "text\n")
    ws.rule("ask", tool="read_file", path="asked")
    model.script([read("f"), read("f"), read("asked"), read("f"), read("f")])
    run = ws.start(goal="Look")
    assert run.card()["args"] == {"path": "asked"}
    assert run.statuses[:3] == ["succeeded", "succeeded", "waiting"]
    run.choose("reject").reaches("paused")
    assert len(outputs(run)) == 2


def test_a_refused_read_keeps_its_place_among_the_others(ws, model):
    ws.write("f", "text\n")
    ws.rule("deny", tool="read_file", path="denied")
    model.script([read("f"), read("denied"), read("f"), use("read_file"), read("gone")], finish())
    run = ws.start(goal="Look").completes()
    told = [event["data"]["status"] for event in run.events if event["type"] == "call.status"]
    ended = [status for status in told if status != "running"]
    assert ended == ["succeeded", "denied", "succeeded", "failed", "failed"]


def test_reads_stop_at_the_budget(ws, model):
    ws.write("f", "text\n")
    model.script([read("f") for _ in range(4)], finish())
    run = ws.start(goal="Look", budget={"tool_calls": 2})
    run.card("budget")
    assert len(outputs(run)) == 2
    run.choose("extend", "budget", budget={"tool_calls": 9}).completes()
    assert run.data["usage"]["tool_calls"] == 4


def test_a_cancel_stops_all_of_them(ws, model, arrived):
    model.script(meetings(a="nobody", b="nobody"))
    run = ws.start(goal="Look")
    until(lambda: len(arrived) == 2)
    run.do("cancel")
    assert run.reaches("cancelled").statuses == ["cancelled", "cancelled"]


def test_another_driver_runs_them_again_and_charges_them_once(
    idle_ws, model, arrived, start_driver
):
    model.script(meetings(a="later", b="later"), finish())
    first = start_driver()
    run = idle_ws.start(goal="Look")
    until(lambda: len(arrived) == 2)
    first.stop()
    arrived.append("later")
    start_driver()
    assert outputs(run.completes()) == ["a", "b"]
    assert run.data["usage"]["tool_calls"] == 2
