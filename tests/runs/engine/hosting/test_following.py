"""A hosted agent's run, from its start to its review."""

import json
import os
import time

from runs.models import Draft, folder_of_draft
from tests.support import hosted
from tests.support.api import runbook, sh
from tests.support.hosted import ECHO, THINK, of_kind, quietly, report, said, say, until_there_is
from tests.support.model import finish, use
from tests.support.pictures import png
from tests.support.waiting import until
from tools.changes.capture import git_originals


def edit(script):
    """Helix may look at any moment, and would observe the temporary file of `sed -i`."""
    unseen = "__pycache__/edited"
    return f"mkdir -p __pycache__; sed {script} app.py > {unseen}; mv {unseen} app.py"


FIX = edit("s/one/1/")


def tree_of(run):
    drafts = Draft.objects.filter(conversation=run.conversation, status="open")
    return folder_of_draft(until(drafts.first).pk).tree


def test_its_words_steps_and_plan_appear_while_it_works(ws):
    plan = ["plan", ["Look", "completed"], ["Mend", "in_progress"]]
    run = hosted.start(ws, [say("I will look."), plan, report(until_there_is("go")), say("Done.")])
    until(lambda: of_kind(run, "reported"), run.story)
    (step,) = of_kind(run, "reported")
    assert (step["tool"], step["status"]) == ("shell", "running")
    assert said(run) == ["I will look."]
    assert [(t["title"], t["status"]) for t in run.data["tasks"]] == [
        ("Look", "completed"),
        ("Mend", "in_progress"),
    ]
    (tree_of(run) / "go").touch()
    run.review()
    assert of_kind(run, "reported")[0]["status"] == "succeeded"
    assert list(run.tasks.values()) == ["completed", "skipped"]


def test_what_it_really_changed_is_observed_and_only_the_review_applies_it(ws):
    run = hosted.start(ws, [report("true"), quietly(FIX), say("Mended.")])
    card = run.review()
    assert [change["path"] for change in card["changes"]] == ["app.py"]
    assert [call["args"] for call in of_kind(run, "observed")] == [{"text": "app.py"}]
    assert ws.read("app.py").startswith("one")
    run.end_review("approve").completes()
    assert ws.read("app.py").startswith("1\n")
    assert run.data["result"]["summary"] == "Mended."
    route = f"conversations/{run.conversation}/processes/"
    until(lambda: [each["status"] for each in ws.api.all(route)] == ["stopped"])


def test_an_edit_that_keeps_a_files_size_and_time_is_in_the_review(ws):
    ws.write("other.py", "same\n")
    hidden = "cp -p app.py /tmp/old; sed s/one/ONE/ /tmp/old > app.py; touch -r /tmp/old app.py"
    run = hosted.start(ws, [quietly(f"{hidden}; chmod u+w other.py")])
    (change,) = run.review()["changes"]
    assert "+ONE" in change["diff"]


def test_a_change_that_it_takes_back_is_observed_too_and_leaves_nothing_to_review(ws):
    back = edit("s/1/one/")
    run = hosted.start(ws, [quietly(FIX), THINK, quietly(back), THINK]).completes()
    assert len(of_kind(run, "observed")) == 2
    assert run.data["result"]["changes"] == []


def test_a_note_on_a_line_sends_it_back_in_the_same_session(ws):
    run = hosted.start(ws, [quietly(FIX)], [ECHO, quietly("sed -i s/two/2/ app.py")])
    run.end_review("revise", notes=[{"path": "app.py", "line": 2, "text": "This one too."}])
    run.end_review("approve").completes()
    assert "app.py, line 2: This one too." in said(run)[0]
    assert "Do the job." not in said(run)[0]
    assert ws.read("app.py").startswith("1\n2\n")


def test_its_change_is_merged_with_a_persons_earlier_edit_of_the_same_file(ws):
    run = hosted.start(ws, [report(until_there_is("go")), quietly(f"rm go; {FIX}")])
    until(lambda: of_kind(run, "reported"), run.story)
    ws.write("app.py", "one\ntwo\nthree\nfour\n5\n")
    (tree_of(run) / "go").touch()
    run.end_review("approve").completes()
    assert ws.read("app.py") == "1\ntwo\nthree\nfour\n5\n"


def test_a_file_that_git_has_is_merged_though_no_copy_of_it_was_kept(ws, git, monkeypatch):
    monkeypatch.setattr(git_originals, "FEWEST_FILES", 1)
    git("add", "-A")
    git("commit", "-m", "First")
    later = time.time() + 5  # a file counts as clean only if it is clearly older than the index
    os.utime(ws.root / ".git/index", (later, later))
    run = hosted.start(ws, [report(until_there_is("go")), quietly(f"rm go; {FIX}")])
    until(lambda: of_kind(run, "reported"), run.story)
    assert not os.listdir(tree_of(run).with_name("originals"))
    ws.write("app.py", "one\ntwo\nthree\nfour\n5\n")
    (tree_of(run) / "go").touch()
    run.end_review("approve").completes()
    assert ws.read("app.py") == "1\ntwo\nthree\nfour\n5\n"


def test_an_observed_change_can_be_undone_and_the_agent_is_told(ws):
    run = hosted.start(ws, [quietly(FIX), THINK, quietly("touch new")], [ECHO])
    run.review()
    run.do("undo", {"call": of_kind(run, "observed")[0]["id"]})
    assert [change["path"] for change in run.review()["changes"]] == ["new"]
    run.end_review("revise", comment="Anything else?").review()
    assert "I undid your changes to app.py" in said(run)[0]


def test_the_review_says_that_it_installed_packages(ws):
    ws.write("node_modules/old/index.js", "")
    run = hosted.start(ws, [quietly(f"{FIX}; touch node_modules/old/new.js")])
    assert "Dependencies changed in node_modules" in json.dumps(run.review())


def test_its_first_prompt_has_the_goal_and_the_attachments(ws):
    files = [
        ws.attach("notes.txt", b"Mind the gap.")["id"],
        ws.attach("shot.png", png((9, 9, 9)))["id"],
    ]
    run = hosted.start(ws, [ECHO], attachments=files).completes()
    assert "You work in a draft" in said(run)[0]
    assert "# Goal\nDo the job." in said(run)[0]
    assert "Mind the gap." in said(run)[0]
    assert said(run)[0].endswith("\nimage")


def test_a_follow_up_is_told_of_the_earlier_run(ws):
    first = hosted.start(ws, [ECHO], goal="Count the lines.").completes()
    second = first.say("And the words?").completes()
    assert "Count the lines." in said(second)[0]
    assert "# Goal\nAnd the words?" in said(second)[0]


def test_a_failing_check_of_the_workspace_sends_it_back_before_any_review(ws):
    ws.set(checks=["grep -x 2 app.py"])
    run = hosted.start(ws, [quietly(FIX), say("All pass.")], [ECHO, quietly("echo 2 >> app.py")])
    run.end_review("approve").completes()
    assert [call["status"] for call in of_kind(run, "check")] == ["failed", "succeeded"]
    assert "$ grep -x 2 app.py" in said(run)[1]
    assert run.data["result"]["checks"] == [
        {"task": "", "command": "grep -x 2 app.py", "exit_code": 0}
    ]


def test_the_critic_sees_the_real_diff_and_its_objection_goes_back(ws, model):
    model.verdicts = [use("helix_verdict", met=False, reason="Line two is left.")]
    run = hosted.start(ws, [report("echo all pass"), quietly(FIX)], [ECHO])
    run.review()
    assert "+1" in model.critiques[0].text
    assert "only the agent says so" in model.critiques[0].text
    assert "Line two is left." in said(run)[0]


def test_one_rule_gives_the_same_verdict_on_a_native_review_and_a_hosted_one(ws, model):
    ws.write("prod/config", "a\n")
    ws.rule("allow", "merge", path="*.py")
    ws.rule("ask", "merge", path="prod/")
    verdicts = []
    for number, command in enumerate(["echo x >> app.py", "echo x >> prod/config"]):
        hosted.add_agent(ws, [quietly(command)], name=f"own{number}")
        model.script(use("shell", command=command), finish())
        for agent in ({}, {"agent": f"own{number}"}):
            run = ws.start("full", goal="Add a line.", draft=True, **agent)
            run.stands_still()
            (merge,) = of_kind(run, "merge")
            verdicts.append((merge["verdict"], merge["decided_by"], merge["risk"]))
    assert verdicts[0] == verdicts[1]
    assert verdicts[2] == verdicts[3]
    assert [verdict for verdict, *_ in verdicts[::2]] == ["allow", "ask"]


def test_a_runbooks_step_can_be_given_to_it_and_a_failed_check_gives_it_another_try(ws):
    hosted.add_agent(ws, [ECHO, quietly("echo try >> log")])
    check = "[ $(wc -l < log) = 2 ]"
    goal = {"id": "work", "goal": "Write the log.", "agent": "own", "check": check, "retries": 1}
    run = ws.start("full", runbook=runbook(goal, sh("echo end >> log")), draft=True)
    run.end_review("approve").completes()
    assert ws.read("log") == "try\ntry\nend\n"


def test_a_model_can_delegate_to_it_but_not_beside_another_job(ws, model):
    hosted.add_agent(ws, [quietly(FIX), say("Mended it.")])
    job = {"goal": "Mend it.", "agent": "own"}
    model.script(
        use("helix_delegate", jobs=[job, {"goal": "Other."}]),
        use("helix_delegate", jobs=[job]),
        finish(),
    )
    ws.start("full", goal="Have it mended.", draft=True).end_review("approve").completes()
    assert "works alone" in model.requests[1].last
    assert "Mended it." in model.requests[2].last
    assert ws.read("app.py").startswith("1\n")
