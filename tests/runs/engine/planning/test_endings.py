"""How a model's run begins without a plan, and how it ends."""

import pytest

from tests.support.drafts import changed
from tests.support.model import Say, done, finish, plan, use
from tests.support.pages import words_of
from tests.tools.changes.layout_pairs import notebook

HELLO = use("write_file", path="hello.py", content="print('hello')\n")
EDIT = use("edit_file", path="a.txt", old="one", new="two")


def objection(reason, **more):
    return use("helix_verdict", met=False, reason=reason, **more)


def test_an_answer_in_prose_ends_the_run_once_the_critic_agrees(ws, model, ada):
    model.script(Say("It is 41."), Say("It is 42."))
    model.verdicts = [objection("Count again.")]
    run = ws.start(goal="What is six times seven?").completes()
    assert run.data["result"]["summary"] == "It is 42."
    assert run.data["result"]["ending"] == "done"
    assert ada.get(f"/runs/{run.id}/").text.count("It is 42.") == 1
    assert "Count again." in model.requests[1].last
    assert "no tool call" not in model.requests[1].last


@pytest.mark.parametrize("before", [[plan("work")], [HELLO], [Say("It is", cut_off=True)]])
def test_other_prose_does_not_end_the_run(ws, model, before):
    is_cut_off = isinstance(before[0], Say)
    model.script(*before, *([] if is_cut_off else [Say("Hmm.")]), use("helix_ask", question="?"))
    ws.start(goal="Go", autonomy="full").card("question")
    assert "no tool call" in model.requests[-1].last
    assert model.critiques == []


def test_a_first_change_becomes_a_plan_of_one_task_with_its_diff(ws, model, ada):
    model.script(HELLO, finish())
    run = ws.start(goal="Create hello.py")
    card = run.card("plan")
    assert "+print('hello')" in card["changes"][0]["diff"]
    assert ">The goal is met." not in ada.get(f"/runs/{run.id}/").text
    assert not (ws.root / "hello.py").exists()
    run.decide(card, "approve")
    run.completes()
    assert ws.read("hello.py") == "print('hello')\n"
    assert [task["status"] for task in run.data["tasks"]] == ["completed"]
    assert "[call 1: succeeded]" in model.requests[1].last


def test_a_command_that_turns_out_to_write_waits_for_such_a_plan_too(ws, model, sandbox):
    command = "python3 -c \"open('made', 'a').write('x')\""
    model.script(use("shell", command=command), finish())
    run = ws.start(goal="Make it")
    card = run.card("plan")
    assert card["detail"]["tasks"][0]["calls"][0]["args"] == {"command": command}
    assert not (ws.root / "made").exists()
    run.decide(card, "approve")
    run.completes()
    assert ws.read("made") == "x"


def test_turning_that_plan_down_drops_the_call_and_tells_the_model_why(ws, model):
    model.script(HELLO, use("helix_ask", question="Where?"))
    run = ws.start(goal="Create hello.py")
    run.decide(run.card("plan"), "revise", comment="Not in this folder")
    run.card("question")
    assert not (ws.root / "hello.py").exists()
    assert model.requests[1].last.count("Not in this folder") == 1


def test_that_plan_is_not_finished_by_a_call_that_failed(ws, model):
    model.script(EDIT, finish(), use("helix_ask", question="?"))
    ws.start(goal="Edit it", autonomy="full").card("question")
    assert "still open" in model.requests[-1].last


def test_a_plans_card_shows_the_edits_of_its_reply_but_no_secret_file(ws, model):
    ws.write("a.txt", "one\n")
    ws.write(".env", "DEBUG=one\n")
    again = use("edit_file", path="a.txt", old="two", new="three")
    model.script([plan("work"), EDIT, again, use("edit_file", path=".env", old="one", new="two")])
    card = ws.start(goal="Edit").card("plan")
    assert changed(card) == {"a.txt": "modified"}
    assert "+two" in card["changes"][0]["diff"]
    assert any("More follow for a.txt" in reason for reason in card["reasons"])
    assert ws.read("a.txt") == "one\n"


def test_a_plans_card_shows_an_edit_of_a_notebooks_cell(ws, model):
    ws.write("a.ipynb", notebook('say("one")'))
    model.script(use("edit_file", path="a.ipynb", old='"one"', new='"two"'))
    assert changed(ws.start(goal="Edit").card("plan")) == {"a.ipynb": "modified"}


def test_that_plan_shows_its_call_whole_if_only_other_calls_have_a_diff(ws, model, ada):
    ws.write(".env", "DEBUG=quiet\n")
    model.script([use("write_file", path=".env", content="DEBUG=loud"), HELLO])
    card = ws.start(goal="Set it up").card("plan")
    assert changed(card) == {"hello.py": "created"}
    assert "DEBUG=loud" in ada.get(f"/cards/{card['id']}/").text


@pytest.mark.parametrize("ending", ["partial", "blocked"])
def test_a_model_may_say_that_it_fell_short(ws, model, ada, ending):
    said = use("helix_finish", summary="The API key is missing.", ending=ending)
    model.script([plan("one", "two"), HELLO, done("one")], said)
    run = ws.start(goal="Do both", autonomy="full").rests("failed")
    assert run.data["result"]["ending"] == ending
    assert run.data["result"]["summary"] == "The API key is missing."
    assert [task["status"] for task in run.data["tasks"]] == ["completed", "failed"]
    assert model.critiques == []
    for page in (f"/runs/{run.id}/", "/runs/", f"/runs/?status={ending}"):
        assert f'class="state {ending}"' in ada.get(page).text
    assert f"{ending} 1" in words_of(ada.get("/insights/").text)
    assert f">{ending}</td>" in ada.get("/admin/runs/run/").text


def test_a_report_that_admits_failure_is_not_sent_back(ws, model):
    model.script(Say("I cannot: there is no such database."))
    model.verdicts = [objection("It was not done.", admitted=True)]
    run = ws.start(goal="Migrate the database").rests("failed")
    assert run.data["result"]["ending"] == "blocked"


def test_the_draft_of_a_partial_run_can_still_be_reviewed(ws, model, sandbox):
    model.script(HELLO, use("helix_finish", summary="Half of it.", ending="partial"))
    run = ws.start(goal="Do both", autonomy="full", draft=True).rests("failed")
    assert changed(run.ask_for_review().review()) == {"hello.py": "created"}
