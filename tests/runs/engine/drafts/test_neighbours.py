"""Two runs that work in place in one folder are both warned, and both models are told."""

import threading

from runs.models import Event
from tests.support.api import runbook, sh, step
from tests.support.model import Say, finish, use
from tests.support.waiting import until

SHARED = "shares this folder"


def sleeper(ws, name="Sleep", **options):
    text = runbook(step("wait", seconds=3600), name=name)
    return ws.start(runbook=text, **options).reaches("sleeping")


def test_both_runs_get_one_warning_that_names_the_other(ws):
    first = sleeper(ws, "First")
    second = sleeper(ws, "Second")
    second.do("pause")
    second.do("resume")
    second.reaches("sleeping")
    for run, other in ((first, "Second"), (second, "First")):
        (warning,) = run.data["warnings"]
        assert other in warning
        assert "drafts" in warning
        assert [e["data"]["text"] for e in run.events if e["type"] == "warning"] == [warning]


def test_a_run_in_a_draft_neither_warns_nor_is_warned(ws):
    before = sleeper(ws, draft=True)
    in_place = sleeper(ws)
    after = sleeper(ws, draft=True)
    assert [run.data["warnings"] for run in (before, in_place, after)] == [[], [], []]


def test_an_ended_run_and_a_run_in_another_folder_do_not_count(ws):
    ws.run(sh("true")).completes()
    sleeper(ws.api.workspace_of_its_own())
    assert sleeper(ws).data["warnings"] == []


def test_a_run_of_another_workspace_on_the_same_folder_is_not_named(ws):
    first = sleeper(ws, "Private plans")
    second = sleeper(ws.api.workspace(ws.root, name="twin"), "Other plans")
    for run in (first, second):
        (warning,) = run.data["warnings"]
        assert warning.startswith(f"A run of another workspace {SHARED}")


def test_many_runs_get_a_few_warnings_each(idle_ws, start_driver):
    runs = [idle_ws.run(step("wait", seconds=3600)) for _ in range(25)]
    start_driver()
    for run in runs:
        run.reaches("sleeping")
    assert {len(run.data["warnings"]) for run in runs} == {3}
    assert Event.objects.filter(type="warning").count() == 75


def test_both_models_are_told_once_and_no_turn_is_added(ws, model):
    held = Say(calls=[use("list_files")], hold=threading.Event())
    model.script(held, use("wait", seconds=3600), use("search", pattern="a"), finish())
    first = ws.start(goal="First")
    until(lambda: model.requests)
    ws.start(goal="Second").reaches("sleeping")
    held.hold.set()
    first.completes()
    assert [request.text.count(SHARED) for request in model.requests] == [0, 1, 1, 1]


def test_a_warning_during_the_last_turn_does_not_keep_a_model_from_finishing(ws, model):
    held = Say(calls=[finish()], hold=threading.Event(), usage=None)
    model.script(held)
    first = ws.start(goal="First")
    until(lambda: model.requests)
    sleeper(ws)
    held.hold.set()
    about_the_folder, *of_its_own_driver = first.completes().data["warnings"]
    assert SHARED in about_the_folder
    assert "estimated" in of_its_own_driver[0]
