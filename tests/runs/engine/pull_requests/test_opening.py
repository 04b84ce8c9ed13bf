"""From a review to a pull request on a real Gitea."""

import pytest
from django.urls import reverse

from runs.models import Conversation, Delivery
from tests.support.api import Run, runbook, sh
from tests.support.clones import Cloned
from tests.support.drafts import LINES, in_draft, no_copy_is_left, work
from tests.support.git import need
from tests.support.http import Inbox
from tests.support.model import finish
from tests.support.pull_requests import EDIT, go_on, offer_on, push, setback_of, shown_by


def test_a_title_gives_the_code_host_no_command(shop, remote):
    run = in_draft(shop, EDIT)
    run.review()
    Conversation.objects.update(title="#2 [skip ci] fixes #1")
    push(run, branch="fix")
    assert remote.pull_requests()[0]["title"] == "#2 (skip ci) fixes (#1)"
    assert remote.git("log", "-1", "--format=%B", "fix").strip() == "(skip ci) fixes (#1) (#2)"


def test_the_request_has_the_reviewed_commits_and_nothing_else(shop, remote, git, ada):
    shop.write("b.txt", "the owner's unfinished work\n")
    run = in_draft(shop, f"{EDIT} && git commit -qm 'Name the agent' a.txt", "echo c > c.txt")
    card, refs = run.review(), git("for-each-ref")
    assert card["choices"] == ["approve", "branch", "pull_request", "revise", "discard"]
    assert offer_on(card)["uncommitted"] == ["b.txt"]
    push(run)

    (pull,) = remote.pull_requests()
    branch = offer_on(card)["branch"]
    assert remote.changed_by(pull) == shown_by(card) == ["-line 10", "+agent", "+c"]
    reviewed = [commit["id"] for commit in card["detail"]["review"]["commits"]]
    assert remote.git("rev-list", f"main..{branch}~").split() == reviewed
    assert f"/runs/{run.id}/" in pull["body"]
    assert git("for-each-ref") == refs
    assert git("status", "--short") == " M b.txt\n"

    url = pull["html_url"]
    where = {"url": url, "number": 1, "repository": remote.name, "branch": branch, "base": "main"}
    assert run.data["pull_request"] == where
    assert shop.api.get(f"runs/{run.id}/report/")["pull_request"] == where
    (merge,) = [call for call in run.calls if call["tool"] == "merge"]
    assert merge["risk"] == "external"
    assert url in merge["observations"][0]["output"]
    (closed,) = [event["data"] for event in run.events if event["type"] == "draft.closed"]
    assert (closed["status"], closed["pull_request"]) == ("pushed", url)
    assert url in run.do("undo", expect=409)["detail"]
    assert f'href="{url}"' in ada.get(f"/runs/{run.id}/").text
    assert f"the pull request <{url}>" in ada.get(reverse("report", args=[run.id])).text
    no_copy_is_left()


def test_the_drafts_hooks_config_and_remote_have_no_say(shop, remote, gitea, tmp_path):
    other, canary = gitea.add_repository(), tmp_path / "canary"
    run = in_draft(
        shop,
        EDIT,
        f"printf '#!/bin/sh\\ntouch {canary}\\nexit 1\\n' > .git/hooks/pre-push",
        "chmod +x .git/hooks/pre-push",
        f"sed -i 's,{remote.name},{other.name},' .git/config",
        "printf '[push]\\nfollowTags = true\\n' >> .git/config && git tag -am tag v1",
    )
    push(run)
    assert len(remote.pull_requests()) == 1
    assert list(other.branches()) == ["main"]
    assert remote.git("tag") == ""
    assert not canary.exists()


def test_no_call_gets_the_token_and_no_output_shows_it(shop, gitea):
    shop.write("note.txt", f"It is {gitea.token}\n")
    run = in_draft(shop, "cat note.txt").completes()
    assert run.output == "It is [redacted:gitea]\n"
    asked = {"command": "git push", "connections": ["gitea"]}
    body = {"workspace": shop.id, "autonomy": "full", "tool": "shell", "args": asked}
    assert "no call can use the code host" in shop.api.post("policy/check/", body, 400)["detail"]
    run = in_draft(shop, "env; git config --list; cat .git/config")
    run.approve_all()
    assert "redacted" not in run.output


def test_the_folders_own_commits_are_listed_before_they_are_published(shop, remote, git):
    shop.write("mine.txt", "mine\n")
    git("add", ".")
    git("commit", "-m", "Not pushed yet")
    run = in_draft(shop, EDIT)
    assert [each["subject"] for each in offer_on(run.review())["local_commits"]] == [
        "Not pushed yet"
    ]
    push(run)
    assert "+mine" in remote.changed_by(remote.pull_requests()[0])


def test_a_commit_that_only_seemed_to_be_on_the_host_is_not_published(shop, remote, git):
    git("commit", "--allow-empty", "-m", "Since removed from the host")
    git("update-ref", "refs/remotes/origin/main", "HEAD")
    assert "1 commit that main does not have" in setback_of(in_draft(shop, EDIT))
    assert list(remote.branches()) == ["main"]


def test_the_request_goes_to_the_branch_that_the_draft_began_on(shop, remote, git):
    remote.call("POST", "branches", {"new_branch_name": "release/1", "old_ref_name": "main"})
    remote.commit({"version": "1\n"}, "release/1")
    remote.pull_into(git)
    git("switch", "--create", "stable", "--track", "origin/release/1")
    run = in_draft(shop, f"git switch -qc other && {EDIT} && git commit -qa --amend --no-edit")
    card = run.review()
    push(run, branch="fix")
    (pull,) = remote.pull_requests()
    assert (pull["base"]["ref"], pull["head"]["ref"]) == ("release/1", "fix")
    assert remote.changed_by(pull) == shown_by(card)


def test_a_clones_draft_of_another_branch_goes_to_that_branch(api, driver, gitea, remote):
    clone = Cloned.of(api, remote.url, code_host="gitea", token=gitea.token)
    remote.call("POST", "branches", {"new_branch_name": "next", "old_ref_name": "main"})
    remote.commit({"version": "2\n"}, "next")
    body = {"workspace": clone.id, "draft": True, "branch": "next", "autonomy": "full"}
    first = push(Run(api, api.post("runs/", body | {"runbook": runbook(sh(EDIT))}, 202)))
    remote.commit({"version": "3\n"}, "next")
    push(go_on(first, "cp version copy"))
    (pull,) = remote.pull_requests()
    assert pull["base"]["ref"] == "next"
    assert remote.changed_by(pull) == ["-line 10", "+agent", "+3"]


def test_a_review_names_the_applied_edits_that_its_request_leaves_out(
    api, driver, gitea, remote, ada
):
    remote.commit({"old.txt": "old\n", "lines.txt": LINES}, "main")
    clone = Cloned.of(api, remote.url, code_host="gitea", token=gitea.token)
    first = in_draft(clone, "echo new > new.txt; rm old.txt; sed -i 1d lines.txt")
    assert offer_on(first.review())["uncommitted"] == []
    first.end_review("approve").completes()

    second = in_draft(clone, "echo last >> lines.txt; echo c > c.txt")
    card = second.review()
    assert offer_on(card)["uncommitted"] == ["lines.txt", "new.txt", "old.txt"]
    assert "the request leaves them out" in ada.get(f"/cards/{card['id']}/").text
    push(second)
    assert sorted(remote.changed_by(remote.pull_requests()[0])) == ["+c", "+last"]


def test_a_secret_in_any_commit_stops_the_push(shop, remote):
    shop.api.post(f"workspaces/{shop.id}/secrets/", {"name": "KEY", "value": "hush-12345"}, 201)
    leak = "printf 'hush-%s' 12345 > k && git add k && git commit -qm Add && git rm -q k"
    assert "the value of a secret: KEY" in setback_of(in_draft(shop, leak, EDIT))
    assert list(remote.branches()) == ["main"]


def test_a_secrets_value_that_the_base_has_already_is_no_obstacle(shop, remote):
    shop.api.post(
        f"workspaces/{shop.id}/secrets/", {"name": "KEY", "value": "line 19\nline 20"}, 201
    )
    push(in_draft(shop, EDIT))


def test_large_files_are_uploaded_with_their_commits(owner, shop, remote):
    need("git-lfs")
    owner.run("git lfs install && git lfs track '*.bin' && echo mine > mine.bin")
    owner.run("git add . && git commit -qm 'Keep large files apart'")
    run = in_draft(shop, "echo one > 1.bin && git add . && git commit -qm One", "echo two > 2.bin")
    push(run, branch="large")
    assert remote.git("show", "large:2.bin").startswith("version https://git-lfs")
    files = [remote.read(f"{name}.bin", "large") for name in ("mine", "1", "2")]
    assert files == ["mine\n", "one\n", "two\n"]


def test_the_description_has_the_report_and_a_models_words_stay_text(shop, remote, gitea, model):
    issue = remote.call("POST", "issues", {"title": "Unrelated"})
    summary = f"Named the agent.\n\nFixes #{issue['number']} @root ![x](x.png)\n{gitea.token}"
    model.script(*work(EDIT, check="grep -q agent a.txt")[:-1], finish(summary))
    push(shop.start(goal="Name the agent", draft=True, autonomy="full"))
    (pull,) = remote.pull_requests()
    assert pull["title"] == "Name the agent"
    assert "    passed: grep -q agent a.txt" in pull["body"]
    assert "**Approved in Helix by**\n\n    ada" in pull["body"]
    assert gitea.token not in pull["body"] + remote.git("log", "--all")
    assert remote.call("GET", f"issues/{issue['number']}/timeline") in (None, [])


def test_the_notification_has_the_link(shop, remote):
    with Inbox().running() as inbox:
        receiver = {"channel": "webhook", "address": inbox.url, "topics": ["ended"]}
        shop.api.post(f"workspaces/{shop.id}/receivers/", receiver, 201)
        url = push(in_draft(shop, EDIT)).data["pull_request"]["url"]
    notice = Delivery.objects.get().notice
    assert notice["data"]["pull_request"] == url
    assert url in notice["detail"]


@pytest.mark.parametrize(
    ("command", "why"),
    [
        ("git remote remove origin", "no remote named origin"),
        ("git remote set-url origin git@git.example.com:a/b.git", "code host at git.example.com"),
        ("git update-ref -d refs/remotes/origin/main", "Run `git fetch` there"),
        ("rm -rf .git", "not a git repository"),
    ],
)
def test_the_review_says_why_it_offers_no_request(owner, shop, command, why):
    owner.run(command)
    run = in_draft(shop, EDIT)
    card = run.review()
    assert "pull_request" not in card["choices"]
    assert why in card["detail"]["review"]["why_no_pull_request"]
    assert why in run.decide(card, "pull_request", 400)["detail"]
