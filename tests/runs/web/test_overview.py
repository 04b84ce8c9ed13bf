"""The lists of runs, and the progress that they and the run's page show."""

from tests.support.api import runbook, step
from tests.support.model import done, finish, plan, use


def write(path):
    return step("write_file", path=path, content="x")


def test_a_cancelled_run_has_the_same_progress_everywhere(ws, ada):
    run = ws.run(write("a"), write("b"), write("c")).approve().approve()
    run.card()
    run.do("cancel")
    assert run.data["progress"] == {"done": 2, "total": 3}
    for part in ("", "tasks/", "report.md"):
        assert "2 of 3 done" in ada.get(f"/runs/{run.id}/{part}").text
    for url in ("/", "/runs/", f"/workspaces/{ws.id}/"):
        assert "2/3" in ada.get(url).text


def test_a_task_that_a_new_plan_dropped_does_not_count(ws, model):
    model.script(plan("first", "second"), plan("first"), use("list_files"), done("first"), finish())
    run = ws.start(goal="Look around", autonomy="full").completes()
    assert run.data["progress"] == {"done": 1, "total": 1}


def test_every_waiting_run_is_counted_and_the_oldest_comes_first(idle_ws, ada):
    runs = [idle_ws.run(write("a")) for _ in range(46)]
    for run in runs:
        run.do("pause")
    first, second = (ada.get(f"/runs/?page={number}") for number in (1, 2))
    assert 'Waiting for a person <span class="count">46<' in first.text
    assert "Other runs" not in first.text
    listed = [*first.context["waiting"], *second.context["waiting"]]
    assert [run.pk for run in listed] == [run.id for run in runs]


def test_the_filter_for_a_trigger_matches_its_whole_name(idle_ws, ada):
    api, place = idle_ws.api, f"workspaces/{idle_ws.id}"
    saved = api.post(f"{place}/runbooks/", {"text": runbook(write("a"), name="deploy")}, 201)
    for name in ("deploy", "deploy-prod"):
        api.post(f"{place}/triggers/", {"name": name, "runbook": saved["id"]}, 201)
        api.post(f"triggers/{name}/", {}, 202)
    listed = ada.get("/runs/?trigger=deploy").context["runs"]
    assert [run.trigger for run in listed] == ["deploy"]


def test_a_new_workspace_says_that_nothing_has_run_and_not_that_nothing_matches(idle_ws, ada):
    assert "Nothing has run in this" in ada.get(f"/runs/?workspace={idle_ws.id}").text
