import pytest

from tests.support.api import runbook, sh, step
from tests.support.model import done, finish, use

pytestmark = pytest.mark.usefixtures("sandbox")

RELEASE = """
name: Release
inputs:
  version: {type: string}
tasks:
  - id: test
    title: Run the tests
    tool: shell
    args: {command: python3 -c 'print("ok")'}
  - id: stamp
    tool: write_file
    args: {path: VERSION, content: "${{ inputs.version }} ${{ tasks.test.output }}\\n"}
    check: grep -qF ${{ inputs.version }} VERSION
    retries: 1
"""


def test_a_runbook_runs_with_its_inputs_and_outputs(ws):
    run = ws.start("full", runbook=RELEASE, inputs={"version": "1.10"}).completes()
    assert ws.read("VERSION") == "1.10 ok\n"
    assert [(t["id"], t["title"]) for t in run.data["tasks"]] == [
        ("test", "Run the tests"),
        ("stamp", "stamp"),
    ]
    assert [(c["task"], c["tool"]) for c in run.calls] == [
        ("test", "shell"),
        ("stamp", "write_file"),
        ("stamp", "shell"),
    ]
    assert [event["seq"] for event in run.events] == list(range(1, run.data["seq"] + 1))


def test_tasks_run_in_order_unless_needs_says_otherwise(ws):
    steps = [
        sh(f"echo {key} >> log", id=key, needs=needs)
        for key, needs in {"a": ["c"], "b": [], "c": [], "d": []}.items()
    ]
    ws.run(*steps, autonomy="full").completes()
    assert ws.read("log").split() == ["b", "c", "a", "d"]


def test_a_failure_with_nothing_left_fails_the_run(ws):
    run = ws.run(sh("echo broken; exit 3"), sh("true")).rests("failed")
    assert run.tasks == {"t1": "failed", "t2": "skipped"}
    assert run.calls[0]["observations"][0]["exit_code"] == 3
    assert "broken" in run.data["result"]["summary"]


def test_a_retry_is_a_new_call_after_a_sleep(ws):
    run = ws.run(sh("test -f /tmp/tried || { touch /tmp/tried; false; }", retries=2)).completes()
    assert run.statuses == ["failed", "succeeded"]
    assert run.data["usage"]["retries"] == 1
    assert "sleeping" in [event["data"].get("status") for event in run.events]


def test_after_a_call_succeeded_only_its_check_is_retried(ws):
    run = ws.run(sh("echo x >> log", check="false", retries=1), autonomy="full").rests("failed")
    assert [call["kind"] for call in run.calls] == ["tool", "check", "check"]
    assert ws.read("log") == "x\n"


@pytest.mark.parametrize(("repair", "status"), [("touch fixed", "completed"), ("true", "failed")])
def test_on_failure_adds_tasks_and_tries_once_more(ws, repair, status):
    repairs = [sh(repair, id="repair")]
    run = ws.run(sh("test -f fixed", id="test", on_failure=repairs), sh("true"), autonomy="full")
    run.rests(status)
    assert [call["task"] for call in run.calls][:3] == ["test", "repair", "test"]
    assert list(run.tasks) == ["repair", "test", "t2"]


def test_a_task_added_to_the_plan_opens_a_plan_card(ws):
    run = ws.run(sh("test -f fixed", on_failure=[sh("touch fixed", id="repair")]))
    tasks = run.card("plan")["detail"]["tasks"]
    assert [(task["id"], task["news"]) for task in tasks] == [("repair", "added"), ("t1", "")]


@pytest.mark.parametrize("template", ["printf %s VALUE", "printf %s 'VALUE'", 'printf %s "VALUE"'])
def test_a_value_in_a_command_stays_literal(ws, template):
    value = """a b; touch x `touch y` $(touch z) $HOME 'q' "d" \\ * ~ ${{ inputs.v }}\nend"""
    text = runbook(sh(template.replace("VALUE", "${{ inputs.v }}")), inputs={"v": {}})
    assert ws.start(runbook=text, inputs={"v": value}).completes().output == value


def test_a_goal_step_without_a_model_asks_when_it_is_reached(ws):
    run = ws.run(step("list_files"), {"goal": "Tidy up"}, sh("echo ${{ tasks.t2.output }}"))
    question = run.card("question")["reasons"][0]
    assert "Tidy up" in question
    assert "HELIX_MODEL" in question
    assert run.tasks["t1"] == "completed"
    assert run.say("I did it").completes().output == "I did it\n"


def test_a_goal_step_is_the_models_but_the_plan_is_not(ws, model):
    model.script(finish(), use("write_file", path="fixed", content=""), done("repair", "Mended"))
    repairs = [{"id": "repair", "goal": "Make the test pass."}]
    ws.run(sh("test -f fixed", on_failure=repairs), autonomy="full").completes()
    assert "Make the test pass." in model.requests[0].text
    assert not {"helix_plan", "helix_finish"} & set(model.requests[0].tools)
    assert "no tool named" in model.requests[1].last


def test_an_output_that_makes_arguments_invalid_fails_the_call(ws):
    run = ws.run(sh("echo soon"), step("wait", seconds="${{ tasks.t1.output }}")).rests("failed")
    assert run.output.startswith("seconds:")


def test_what_a_model_says_after_its_step_is_not_taken_for_the_next(ws, model):
    model.script([use("list_files"), done("t1"), use("list_files"), finish()])
    run = ws.run({"goal": "Look"}, step("write_file", path="a", content="a"), autonomy="full")
    assert run.completes().statuses == ["succeeded", "cancelled", "succeeded"]
    assert ws.read("a") == "a"


def test_a_goal_step_with_on_failure_is_repaired_when_its_check_fails(ws, model):
    model.script(done("t1"))
    goal = {"goal": "Fix", "check": "test -f a", "on_failure": [sh("touch a", id="repair")]}
    run = ws.run(goal, autonomy="full").completes()
    assert [call["task"] for call in run.calls] == ["t1", "repair", "t1"]


def test_helixs_remarks_are_no_part_of_an_output(ws):
    write = step("write_file", path="v", content="${{ tasks.t1.output }}")
    ws.run(sh("echo v1; sleep 60 &"), write, autonomy="full").completes()
    assert ws.read("v") == "v1"


def test_a_retry_keeps_the_operators_edit(ws):
    run = ws.run(sh("touch a", retries=1)).choose("edit", args={"command": "false"})
    assert [call["args"]["command"] for call in run.rests("failed").calls[1:]] == ["false"] * 2
