"""Where the draft of a cloned workspace begins, and runs that come before the clone is there."""

import pytest

from runs.models import clones_folder, drafts_folder
from tests.support.api import Run, runbook, sh
from tests.support.clones import Cloned, Remote
from tests.support.drafts import LINES, changed, in_draft
from tests.support.waiting import until
from tools.core.tree import remove


@pytest.fixture(autouse=True)
def driven(sandbox, driver):
    pass


def warnings(run):
    return " ".join(event["data"]["text"] for event in run.events if event["type"] == "warning")


def from_branch(clone, branch, *commands):
    body = {"workspace": clone.id, "draft": True, "autonomy": "full", "branch": branch}
    text = runbook(*map(sh, commands))
    return Run(clone.api, clone.api.post("runs/", {**body, "runbook": text}, 202))


def add_branch(remote, name, files):
    remote.git("switch", "-qc", name)
    tip = remote.commit(files)
    remote.git("switch", "-q", "trunk")
    return tip


def test_a_draft_begins_from_the_newest_commit_with_what_was_approved_before(clone, remote):
    in_draft(clone, "sed -i '1s/.*/approved/' a.txt").end_review("approve").completes()
    tip = remote.commit({"a.txt": LINES + "pushed\n"})
    run = in_draft(clone, "git rev-parse HEAD; head -1 a.txt; tail -1 a.txt").completes()
    assert run.output.split() == [tip, "approved", "pushed"]
    [fetched] = [event["data"] for event in run.events if event["type"] == "draft.fetched"]
    assert (fetched["branch"], fetched["commit"]) == ("trunk", tip)
    assert not warnings(run)


def test_if_the_folder_cannot_follow_the_draft_is_fresh_and_the_folder_is_kept(clone, remote):
    clone.write("src/b.txt", "mine\n")
    clone.write("notes.txt", "untracked\n")
    clone.write("src/node_modules/left/index.js", "installed\n")
    clone.write(".env", "KEY=a-long-secret-value\n")
    tip = remote.commit({"src/b.txt": "theirs\n"})
    look = "git rev-parse HEAD; cat src/b.txt src/node_modules/left/index.js; ls"
    run = in_draft(clone, "echo new > c.txt", look)
    assert changed(run.review()) == {"c.txt": "created"}
    outputs = [seen["output"] for call in run.calls for seen in call["observations"]]
    assert outputs[1].split() == [tip, "theirs", "installed", "a.txt", "c.txt", "src"]
    assert "conflict with the new commits, in src/b.txt" in warnings(run)
    assert [path.read_text() for path in drafts_folder().glob("*/tree/.env")].count("") >= 1
    run.end_review("approve").completes()
    assert [clone.read(name) for name in ("src/b.txt", "notes.txt", "c.txt")] == [
        "mine\n",
        "untracked\n",
        "new\n",
    ]


def test_a_conversation_can_begin_from_another_branch_and_add_a_branch_to_it(clone, remote):
    tip = add_branch(remote, "release/2", {"src/b.txt": "two\n"})
    run = from_branch(clone, "release/2", "git branch --show-current >> src/b.txt")
    run.end_review("branch", branch="fix").completes()
    assert clone.git("rev-parse", "fix^") == tip
    assert clone.git("show", "fix:src/b.txt") == "two\nrelease/2"
    assert clone.git("branch", "--show-current") == "trunk"
    assert clone.git("status", "--porcelain") == ""
    clone.git("fsck", "--strict")


def test_what_a_process_writes_in_a_draft_of_another_branch_reaches_a_branch(clone, remote, keeper):
    add_branch(remote, "next", {"src/b.txt": "next\n"})
    write = sh("echo more >> src/b.txt", background="writer")
    clone.rule("ask", prefix="ls")
    body = {"workspace": clone.id, "draft": True, "autonomy": "full", "branch": "next"}
    run = Run(
        clone.api, clone.api.post("runs/", {**body, "runbook": runbook(write, sh("ls"))}, 202)
    )
    card = run.card()
    until(lambda: changed(run.draft()))
    run.decide(card, "approve")
    run.end_review("branch", branch="fix").completes()
    assert clone.git("show", "fix:src/b.txt") == "next\nmore"


def test_a_fork_and_a_restored_draft_begin_from_the_same_commit(clone, remote):
    add_branch(remote, "next", {"src/b.txt": "next\n"})
    run = from_branch(clone, "next", "echo 1 > c.txt")
    run.review()
    remove(drafts_folder())
    remove(clones_folder() / clone.id)
    assert "Fetch now" in str(run.draft(expect=409))
    clone.fetch()
    assert changed(run.draft()) == {"c.txt": "created"}
    step = run.calls[0]["id"]
    run.end_review("discard").reaches("cancelled")
    fork = clone.api.post(f"conversations/{run.conversation}/fork/", {"call": step}, 201)
    body = {"conversation": fork["id"], "runbook": runbook(sh("cat src/b.txt c.txt"))}
    again = Run(clone.api, clone.api.post("runs/", body, 202))
    again.review()
    assert again.calls[0]["observations"][0]["output"] == "next\n1\n"


def test_a_fork_of_a_conversation_whose_draft_has_ended_begins_from_its_branch(clone, remote):
    add_branch(remote, "next", {"src/b.txt": "next\n"})
    run = from_branch(clone, "next", "echo 1 > c.txt")
    run.end_review("discard").reaches("cancelled")
    fork = clone.api.post(f"conversations/{run.conversation}/fork/", {}, 201)
    body = {"conversation": fork["id"], "runbook": runbook(sh("cat src/b.txt"))}
    assert Run(clone.api, clone.api.post("runs/", body, 202)).completes().output == "next\n"


def test_a_branch_that_does_not_exist_is_named_and_can_be_corrected(clone, remote):
    run = from_branch(clone, "trunc", "git branch --show-current")
    assert "no branch trunc. It has: trunk" in run.card("question")["reasons"][0]
    assert clone.state["error"] is None
    run.set_level(branch="")
    assert run.choose("answer", "question", comment="Go").completes().output == "trunk\n"


def test_a_failed_fetch_asks_and_after_that_the_run_says_what_it_begins_from(clone, remote):
    remote.root.rename(remote.root.with_name("away"))
    run = in_draft(clone, "cat src/b.txt")
    assert "could not be fetched. No repository" in run.card("question")["reasons"][0]
    assert "No repository" in clone.state["error"]
    assert run.choose("answer", "question", comment="Go on").completes().output == "b\n"
    assert "The fetch failed, so this draft begins from what was fetched at" in warnings(run)


def test_the_folder_does_not_move_under_a_run_in_place(clone, remote):
    clone.run(sh("touch c.txt"), autonomy="advisory").card()
    remote.commit({"src/b.txt": "new\n"})
    run = in_draft(clone, "cat src/b.txt").completes()
    assert run.output == "new\n"
    assert clone.read("src/b.txt") == "b\n"
    assert "A run was working in the folder" in warnings(run)


def test_a_draft_of_an_empty_repository_can_make_its_first_branch(api, tmp_path):
    clone = Cloned.of(api, Remote(tmp_path / "empty").url)
    in_draft(clone, "echo 1 > a.txt").end_review("branch", branch="first").completes()
    assert clone.git("show", "first:a.txt") == "1"


@pytest.mark.parametrize("draft", [True, False])
def test_a_run_that_is_started_during_the_clone_waits_for_it(api, remote, draft):
    clone = Cloned.asked_for(api, remote.url)
    run = clone.run(sh("cat src/b.txt"), draft=draft).reaches("sleeping")
    clone.let_the_worker_fetch()
    assert run.completes().output == "b\n"


def test_a_run_says_that_the_clone_failed_and_goes_on_when_it_has_succeeded(api, remote):
    clone = Cloned.asked_for(api, str(remote.root.parent))
    run = clone.run(sh("cat src/b.txt")).reaches("sleeping")
    clone.let_the_worker_fetch()
    assert "could not be cloned. No repository" in run.card("question")["reasons"][0]
    clone.set(clone=remote.url)
    clone.let_the_worker_fetch()
    assert run.completes().output == "b\n"
    assert [card["status"] for card in run.cards] == ["cancelled"]


def test_only_a_draft_of_a_clone_takes_a_branch(api, clone, idle_ws):
    in_place = api.post("conversations/", {"workspace": clone.id, "branch": "next"}, 400)
    assert "Only a draft" in str(in_place)
    body = {"workspace": idle_ws.id, "draft": True, "branch": "next"}
    assert "Only in a clone" in str(api.post("conversations/", body, 400))
