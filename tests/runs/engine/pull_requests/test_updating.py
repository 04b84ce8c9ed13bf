"""A conversation's later reviews, while people work on its pull request."""

import pytest

from tests.support.api import Run, runbook, sh
from tests.support.drafts import LINES, changed, in_draft, work
from tests.support.pull_requests import EDIT, go_on, offer_on, push, setback_of, shown_by

MORE = "echo c > c.txt"


@pytest.fixture
def first(shop):
    """The run that opened the request, from the branch `fix`."""
    return push(in_draft(shop, EDIT), branch="fix")


def test_a_later_review_shows_the_whole_request_and_updates_it(first, remote, git):
    before = remote.branches()["fix"]
    remote.call("PATCH", "pulls/1", {"body": "A person's own words."})
    second = go_on(first, f"grep -q agent a.txt && {MORE}")
    card = second.review()
    assert offer_on(card)["number"] == 1
    assert card["detail"]["review"]["since_last_review"]["files"] == 1
    push(second)
    (pull,) = remote.pull_requests()
    assert remote.changed_by(pull) == shown_by(card) == ["-line 10", "+agent", "+c"]
    assert remote.git("log", "-1", "--format=%P", "fix").split() == [before]
    assert pull["body"].startswith("A person's own words.\n\n## Update")
    assert second.id in pull["body"]


def test_a_run_that_adds_nothing_opens_no_review_and_the_next_still_updates(first):
    assert go_on(first, "cat a.txt").completes().cards == []
    assert offer_on(go_on(first, MORE).review())["number"] == 1


def test_an_update_from_a_newer_base_still_has_exactly_the_reviewed_diff(first, remote, git):
    remote.commit({"a.txt": LINES.replace("line 1\n", "newer\n")})
    remote.pull_into(git)
    second = go_on(first, f"grep -q newer a.txt && {MORE} && git add c.txt && git commit -qm C")
    card = second.review()
    push(second)
    assert remote.changed_by(remote.pull_requests()[0]) == shown_by(card)
    assert shown_by(card) == ["-line 10", "+agent", "+c"]


def test_the_agent_is_told_of_the_request_and_of_its_conflicts(first, remote, git, model):
    remote.commit({"a.txt": LINES.replace("line 10\n", "newer\n")})
    remote.pull_into(git)
    model.script(*work("sed -i '/^[<=>|]/d; /^newer/d; /^line 10/d' a.txt"))
    second = first.say("Bring it up to date")
    assert shown_by(second.review()) == ["-newer", "+agent"]
    told = str(model.requests[0].body)
    assert f"the changes of the open pull request {remote.name}#1" in told
    assert "conflict markers in a.txt" in told
    push(second)
    assert remote.changed_by(remote.pull_requests()[0]) == ["-newer", "+agent"]


def test_a_fork_has_the_requests_changes_and_opens_a_request_of_its_own(first, remote, git):
    remote.commit({"a.txt": LINES.replace("line 1\n", "newer\n")})
    remote.pull_into(git)
    fork = first.api.post(f"conversations/{first.conversation}/fork/", {}, 201)
    body = {"conversation": fork["id"], "runbook": runbook(sh(MORE))}
    run = Run(first.api, first.api.post("runs/", body, 202))
    card = run.review()
    push(run)
    assert shown_by(card) == ["-line 10", "+agent", "+c"]
    assert remote.changed_by(remote.pull_requests()[1]) == shown_by(card)


def test_commits_that_a_person_pushed_to_the_branch_stay(first, remote):
    theirs = remote.commit({"theirs.txt": "theirs\n"}, "fix")
    push(go_on(first, MORE))
    push(go_on(first, "echo d > d.txt"))
    assert theirs in remote.git("rev-list", "fix")
    (pull,) = remote.pull_requests()
    assert remote.changed_by(pull) == ["-line 10", "+agent", "+c", "+d", "+theirs"]


def test_a_conflict_with_a_persons_commit_pushes_nothing(first, remote):
    theirs = remote.commit({"c.txt": "theirs\n"}, "fix")
    second = go_on(first, MORE)
    assert "git cannot merge those commits" in setback_of(second)
    assert push(second, branch="again").data["pull_request"]["number"] == 2
    assert remote.branches()["fix"] == theirs


def test_a_branch_that_a_person_rewrote_is_left_alone(first, remote, git):
    git("commit", "--allow-empty", "-m", "Done another way")
    git("push", "--force", remote.url_with_token, "HEAD:refs/heads/fix")
    assert "has rewritten the branch fix" in setback_of(go_on(first, MORE))
    assert remote.branches()["fix"] == git("rev-parse", "HEAD").strip()


def test_a_draft_from_an_older_base_takes_back_nobodys_commit(shop, remote, git):
    remote.commit({"b.txt": "newer\n"})
    remote.pull_into(git)
    first = push(in_draft(shop, EDIT))
    git("reset", "--hard", "HEAD~")
    assert "would take back commits of others" in setback_of(go_on(first, MORE))


def test_a_request_that_was_closed_during_the_review_is_not_pushed_to(first, remote):
    second, before = go_on(first, MORE), remote.branches()["fix"]
    second.review()
    remote.call("PATCH", "pulls/1", {"state": "closed"})
    assert "It has been closed meanwhile" in setback_of(second)
    card = second.review()
    assert offer_on(card)["number"] is None
    assert "was used for" in second.decide(card, "pull_request", 400, branch="fix")["detail"]
    push(second)
    assert remote.branches()["fix"] == before
    assert remote.changed_by(remote.pull_requests()[1]) == shown_by(card)


def test_after_its_merge_the_next_draft_begins_afresh(first, remote, git):
    remote.merge(1)
    remote.commit({"a.txt": LINES})  # and it is reverted
    remote.pull_into(git)
    second = go_on(first, MORE)
    assert changed(second.review()) == {"c.txt": "created"}
    assert push(second).data["pull_request"]["number"] == 2


def test_once_the_work_is_applied_to_the_folder_the_request_is_no_longer_followed(first, shop):
    go_on(first, MORE).end_review("approve").completes()
    assert "agent" in shop.read("a.txt")
    card = go_on(first, "echo d > d.txt").review()
    assert changed(card) == {"d.txt": "created"}
    assert offer_on(card)["number"] is None
