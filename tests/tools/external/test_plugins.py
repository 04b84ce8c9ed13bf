import pytest

from tests.support.api import step
from tests.support.server import processes_with
from tests.support.waiting import until

PLUGIN = '''
import subprocess
from datetime import date

from helix_operator.plugins import Context, Move, Scene, ToolError, Use, planner, tool


@tool(risk="safe", effect="none")
async def weekday(day: date) -> dict:
    """Name a day.

    Args:
        day: Which one.
    """
    print("This must not get into the answer.")
    if day.year < 1900:
        raise ToolError("That is too long ago.")
    return {"name": f"{day:%A}"}


@tool(risk="write", timeout=8)
def spin(context: Context, mark: str) -> None:
    subprocess.Popen(["sh", "-c", f"sleep 600; : {mark}"])
    (context.workspace / "began").touch()
    while True:
        pass


@planner()
def stamper(scene: Scene) -> Move:
    if scene.state is None:
        task = {"id": "stamp", "title": "Stamp", "done_when": "It is written"}
        write = Use("write_file", {"path": "goal.txt", "content": scene.goal})
        return Move([Use("helix_plan", {"tasks": [task]}), write], state=1)
    said = " ".join(seen.status for seen in scene.results)
    done = Use("helix_task_done", {"id": scene.task, "summary": ""})
    return Move([done, Use("helix_finish", {"summary": said})])
'''


@pytest.fixture
def plugged(ws, plugin):
    plugin("mine.py", PLUGIN)
    ws.grant("weekday", "spin")
    return ws


def test_a_typed_function_is_a_tool(plugged):
    assert (
        plugged.run(step("weekday", day="2024-02-29")).completes().output == '{"name": "Thursday"}'
    )
    assert (
        plugged.run(step("weekday", day="1800-01-01")).rests("failed").output
        == "That is too long ago."
    )
    asked = {"workspace": plugged.id, "tool": "weekday", "args": {"day": "soon"}}
    assert "valid date" in plugged.api.post("policy/check/", asked, 400)["detail"]


def test_a_timeout_stops_it_and_all_that_it_started(plugged):
    mark = f"mark-{plugged.id}"
    run = plugged.run(step("spin", mark=mark), autonomy="full")
    assert "Timed out after 8 s" in run.card("in_doubt")["reasons"][0]
    assert (plugged / "began").exists()
    until(lambda: not processes_with(mark))


def test_a_plugin_planners_calls_go_through_the_same_pipeline(plugged):
    run = plugged.start(goal="Words", planner="stamper")
    assert (run.card()["tool"], (plugged / "goal.txt").exists()) == ("write_file", False)
    assert run.approve().completes().data["result"]["summary"] == "succeeded succeeded"
    assert plugged.read("goal.txt") == "Words"


def test_a_broken_plugin_is_named_and_spares_the_others(idle_ws, plugin, ada, member):
    plugin("broken.py", "import os\nimport no_such_module\n")
    plugin(
        "clash.py", "from helix_operator.plugins import tool\n@tool(risk='safe')\ndef shell(): ..."
    )
    plugin("mine.py", PLUGIN)
    page = ada.get("/extensions/").text
    assert all(
        text in page for text in ("broken.py, line 2: ModuleNotFoundError", "is taken", "weekday")
    )
    member("olga", "owner").patch(f"workspaces/{idle_ws.id}/", {"grants": ["weekday"]}, 403)


def test_an_entry_point_is_a_plugin(ws, plugin, tmp_path, monkeypatch):
    ws.write("../site/days.py", PLUGIN)
    ws.write("../site/days-1.dist-info/METADATA", "Name: days\nVersion: 1\n")
    ws.write("../site/days-1.dist-info/entry_points.txt", "[helix.plugins]\ndays = days\n")
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "site"))
    plugin("empty.py", "")
    ws.grant("weekday")
    assert "Thursday" in ws.run(step("weekday", day="2024-02-29")).completes().output
