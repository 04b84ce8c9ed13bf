"""A run that makes no progress is nudged, and then stopped for a person."""

import itertools

import pytest

from runs.engine.state import stuck
from tests.support.model import Say, done, finish, plan, task, use

pytestmark = pytest.mark.usefixtures("sandbox")


def shell(command):
    return use("shell", command=command)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("Ran 3 tests in 0.004s", "Ran 3 tests in 0.120s", True),
        ("1 failed in 12.31 seconds", "1 failed in 9 seconds", True),
        ("2026-01-02T03:04:05.678Z pending", "2026-01-02T03:04:09.1Z pending", True),
        (
            "<Job at 0x7f3a>, pid=411, request id: r-81",
            "<Job at 0x7c00>, pid=97, request id: r-9",
            True,
        ),
        ("1767225600.123456", "1767225607.9", True),
        ("see /tmp/tmpab12/log", "see /tmp/tmpzz/log", True),
        ("3 failed, 7 passed", "2 failed, 8 passed", False),
        ("error on line 12", "error on line 40", False),
        ("pending", "done", False),
    ],
)
def test_only_timings_and_ids_are_left_aside(one, other, same):
    assert (stuck.mark_of("", one) == stuck.mark_of("", other)) == same


@pytest.mark.parametrize(
    ("marks", "length"), [("xaaaa", 1), ("xabab", 2), ("abcabc", 3), ("abcd", 0)]
)
def test_the_cycle_that_a_run_ends_in_is_found(marks, length):
    assert stuck.cycle_in(marks) == length


def test_the_same_call_is_nudged_and_then_stopped(ws, model):
    model.otherwise = use("list_files")
    card = ws.start(goal="Go").card("stuck")
    assert card["choices"] == ["answer", "stop"]
    assert card["reasons"][1:] == [
        "It keeps repeating this:",
        "`list_files ` → succeeded: The folder is empty.",
    ]
    nudged = ["nothing new" in request.last for request in model.requests]
    assert nudged == [False, False, False, False, True, True]


def test_a_cycle_that_differs_only_in_timings_is_shown(ws, model):
    cycle = itertools.cycle([shell("echo A took 0.$RANDOM s"), shell("date -Ins; echo B")])
    model.otherwise = lambda _: next(cycle)
    ws.set(stuck_turns=4)
    reasons = ws.start(goal="Go").card("stuck")["reasons"]
    assert (len(reasons), "echo A" in reasons[2], "echo B" in reasons[3]) == (4, True, True)
    assert len(model.requests) == 6


def test_changing_a_file_back_and_forth_is_stuck(ws, model):
    cycle = itertools.cycle(use("write_file", path="a", content=text) for text in "xy")
    model.script(plan("work")).otherwise = lambda _: next(cycle)
    ws.start(goal="Go", autonomy="full").card("stuck")


@pytest.mark.parametrize(
    "reply", [lambda n: Say(f"Thought {n}"), lambda n: use(f"tool_{n}"), lambda n: done("nope")]
)
def test_talk_and_nonsense_are_no_progress(ws, model, reply):
    numbers = itertools.count()
    model.script(plan("work")).otherwise = lambda _: reply(next(numbers))
    run = ws.start(goal="Go", budget={"turns": 12})
    run.card("stuck")


def test_repeats_of_a_rejected_call_count_as_stuck(ws, model):
    model.script(plan("work")).otherwise = shell("touch a")
    run = ws.start(goal="Go").choose("revise", comment="No")
    run.card("stuck")
    assert [card["kind"] for card in run.cards] == ["plan", "call", "stuck"]


def test_waiting_for_something_is_not_stuck_but_has_its_own_limit(ws, model):
    ws.set(stuck_turns=2)
    rounds = [use("wait", seconds=0), shell("echo pending")]
    model.script(*rounds * 6, shell("echo done"), finish())
    assert ws.start(goal="Go").completes().cards == []
    forever = itertools.cycle(rounds)
    model.otherwise = lambda _: next(forever)
    assert ws.start(goal="Go").card("stuck")["reasons"][0].startswith("20 waits")


def test_the_same_edit_and_test_for_many_files_is_not_stuck(ws, model):
    model.script(plan("work"))
    for number in range(15):
        ws.write(f"f{number}", "old")
        model.script(use("edit_file", path=f"f{number}", old="old", new="new"), shell("false"))
    model.script(done("work"), finish())
    assert ws.start(goal="Go", autonomy="full").completes().cards == []


def test_a_hint_gives_the_same_run_a_fresh_window(ws, model):
    model.otherwise = use("list_files")
    run = ws.start(goal="Go")
    run.card("stuck")
    model.script(*[use("list_files")] * 4, finish())
    run.choose("answer", "stuck", comment="Just report").completes()
    assert "Just report" in model.requests[6].last
    assert len(model.requests[6].results) == 6


def test_a_run_whose_check_fails_is_never_completed(ws, model):
    model.script(plan(task("fix", check="false")), done("fix")).otherwise = finish()
    run = ws.start(goal="Go", autonomy="full")
    run.choose("stop", "stuck").rests("cancelled")
    assert "completed" not in [event["data"].get("status") for event in run.events]
    assert model.critiques == []


def test_replanning_for_ever_is_stuck(ws, model):
    numbers = itertools.count()
    model.otherwise = lambda _: plan(f"try{next(numbers)}")
    ws.start(goal="Go", autonomy="full").card("stuck")
