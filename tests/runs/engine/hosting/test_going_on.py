"""A conversation stays with its hosted agent, and goes on after what the agent does wrong."""

import subprocess
from contextlib import closing

from runs.cluster.keeper.server import Keeper
from runs.models import drafts_folder
from tests.support import hosted
from tests.support.api import Run
from tests.support.waiting import until
from tools.core.tree import remove


def test_a_review_that_was_asked_for_later_goes_back_to_the_same_agent(ws):
    run = hosted.start(ws, [hosted.quietly("echo new > new.txt")])
    run.review()
    run.do("cancel")
    asked = run.reaches("cancelled").ask_for_review()
    asked.end_review("revise", comment="More.").stands_still()
    following = Run(ws.api, ws.api.all(f"runs/?conversation={run.conversation}")[0])
    assert following.data["planner"] == "hosted"
    assert following.data["agent"] == "own"
    following.review()


def test_an_agent_that_exits_after_each_turn_is_started_again_with_no_card(ws):
    last = ["exit_afterwards"]
    first = [hosted.quietly("touch first"), ["chatter", 300], last]
    run = hosted.start(ws, first, [hosted.quietly("touch second"), last])
    run.end_review("revise", comment="More.")
    assert [change["path"] for change in run.review()["changes"]] == ["first", "second"]


def test_an_agent_that_was_stopped_during_its_review_can_be_sent_back(ws):
    run = hosted.start(ws, [hosted.quietly("touch first")], [hosted.ECHO])
    card = run.review()
    route = f"conversations/{run.conversation}/processes/"
    ws.api.post(f"{route}{ws.api.all(route)[0]['id']}/stop/", expect=202)
    until(lambda: ws.api.all(route)[0]["status"] == "stopped", run.story)
    run.decide(card, "revise", comment="Explain it.")
    run.review()
    assert "Explain it." in hosted.said(run)[0]


def test_malformed_messages_neither_end_its_session_nor_fill_the_log(ws, caplog):
    plan = {"todos": [{"content": "Mend", "status": "\ud800"}]}
    call = {"sessionUpdate": "tool_call", "toolCallId": "a", "title": "Plan", "rawInput": plan}
    messages = [
        {"id": [1], "result": {}},
        {"id": 2, "error": "Oh."},
        {"method": 5},
        {"method": "session/update"},
        {"method": "session/update", "params": {"sessionId": "one", "update": call}},
    ]
    run = hosted.start(ws, [*(["send", each] for each in messages), hosted.say("Done.")])
    assert hosted.said(run.completes()) == ["Done."]
    assert not [record for record in caplog.records if record.name.startswith("acp")]


def test_what_it_leaves_unreadable_is_reviewed_and_not_taken_for_deleted(ws):
    ws.write("old/kept", "one\n")
    run = hosted.start(ws, [hosted.report("echo new > new; chmod 0 new old")])
    assert "deleted" not in [change["change"] for change in run.review()["changes"]]
    run.end_review("approve").completes()
    assert (ws / "new").stat().st_mode & 0o777 == 0o400
    assert ws.read("old/kept") == "one\n"


def test_a_fork_has_neither_the_files_nor_the_commits_of_later_steps(ws):
    subprocess.run(["git", "init", "-q"], cwd=ws.root, check=True)
    commit = "echo b > later; git add later; git -c user.name=a -c user.email=a@b.test commit -m b"
    run = hosted.start(ws, [hosted.report("touch first"), hosted.THINK, hosted.report(commit)])
    assert run.review()["detail"]["review"]["commits"]
    step = hosted.of_kind(run, "observed")[0]["id"]
    fork = ws.api.post(f"conversations/{run.conversation}/fork/", {"call": step}, 201)
    draft = ws.api.get(f"conversations/{fork['id']}/draft/")
    assert [change["path"] for change in draft["changes"]] == ["first"]
    assert draft["commits"] == []


def test_it_can_be_sent_back_when_its_copy_is_gone_as_after_a_restore(ws, keeper):
    run = hosted.start(ws, [hosted.quietly("touch first")], [hosted.quietly("touch second")])
    card = run.review()
    keeper.close()
    remove(drafts_folder())
    with closing(Keeper("tests")):
        run.decide(card, "revise", comment="More.")
        assert [change["path"] for change in run.review()["changes"]] == ["first", "second"]
