"""Whatever goes wrong with a pull request, the draft stays and a person can choose again."""

import time

import pytest

from tests.support import code_hosts
from tests.support.code_hosts import NAME, TOKEN, reply
from tests.support.drafts import LINES, in_draft, work
from tests.support.model import finish
from tests.support.pull_requests import EDIT, go_on, offer_on, push, setback_of

PUSH = "POST .*/git-receive-pack"
OPEN = "POST .*/(pulls|merge_requests)$"


@pytest.fixture(params=[code_hosts.GitHub, code_hosts.GitLab])
def host(request, ws, git, tmp_path):
    """A stand-in that has the workspace's repository."""
    with request.param(tmp_path / "host").running() as host:
        ws.write("a.txt", LINES)
        git("add", ".")
        git("commit", "-m", "First")
        git("remote", "add", "origin", str(host.git_dir))
        git("push", "origin", "main")
        git("remote", "set-url", "origin", f"git@127.0.0.1:{NAME}.git")
        ws.connect("host", code_host=host.kind, address=host.url, token=TOKEN)
        yield host


def test_a_request_is_opened_and_updated_and_obeys_no_command_of_a_model(ws, host, model):
    summary = "Done.\n```\n/merge\n```\n/merge\r/merge\n"
    model.script(*work(EDIT)[:-1], finish(summary))
    first = push(ws.start(goal="Name the agent", draft=True, autonomy="full"))
    second = push(go_on(first, "echo c > c.txt"))
    (pull,) = host.pulls
    assert (pull.state, pull.base, pull.title) == ("open", "main", "Name the agent")
    assert "    /merge" in pull.body
    assert second.id in pull.body
    assert host.git("diff", "--name-only", "main", pull.branch).split() == ["a.txt", "c.txt"]
    page = {"github": "pull/1", "gitlab": "-/merge_requests/1"}[host.kind]
    assert second.data["pull_request"]["url"] == f"{host.url}/{NAME}/{page}"


def test_after_a_rate_limit_choosing_again_opens_the_request_with_no_second_push(ws, host):
    host.trap(OPEN, host.rate_limit(time.time() + 3600))
    run = in_draft(ws, EDIT)
    setback = setback_of(run, branch="fix")
    assert "rate limit is reached. Try again in " in setback
    assert "The commits are on the branch fix." in setback
    assert offer_on(run.review())["branch"] == "fix"
    push(run)
    assert len(host.pulls) == host.count(PUSH) == 1


@pytest.mark.parametrize("host", [code_hosts.GitHub], indirect=True)
def test_lost_answers_repeat_nothing(ws, host):
    host.trap(PUSH, reply(502, {}), after=True)
    host.trap(OPEN, reply(502, {}), after=True)
    run = in_draft(ws, EDIT)
    assert "502" in setback_of(run)
    push(run)
    assert len(host.pulls) == host.count(PUSH) == 1


@pytest.mark.parametrize("host", [code_hosts.GitLab], indirect=True)
def test_a_host_that_does_not_answer_leaves_the_other_choices(ws, host):
    host.trap("GET /api/").release.set()
    run = in_draft(ws, EDIT)
    assert f"GitLab at {host.url} did not answer" in setback_of(run)
    run.end_review("approve").completes()
    assert "agent" in ws.read("a.txt")
    assert run.data["pull_request"] is None


@pytest.mark.parametrize("host", [code_hosts.GitHub], indirect=True)
def test_git_follows_no_redirect_and_a_hosts_words_are_redacted(ws, host):
    with code_hosts.Front(host.url).running() as elsewhere:
        host.trap(
            "GET .*/info/refs", (302, b"", {"Location": f"{elsewhere.url}/{NAME}.git/info/refs"})
        )
        run = in_draft(ws, EDIT)
        assert "302" in setback_of(run)
        assert elsewhere.asked == []
    host.trap("GET .*/info/refs", (403, f"No, {TOKEN}".encode(), {"Content-Type": "text/plain"}))
    assert "No, [redacted:host]" in setback_of(run)


@pytest.mark.parametrize("host", [code_hosts.GitHub], indirect=True)
def test_a_cancel_lets_a_push_that_has_begun_become_its_request(ws, host):
    held = host.trap(OPEN, after=True)
    run = in_draft(ws, EDIT).end_review("pull_request")
    assert held.sprung.wait(60)
    run.do("cancel")
    held.release.set()
    assert run.reaches("cancelled", 60).data["pull_request"]["number"] == 1


def test_a_bad_token_and_a_protected_branch_lose_nothing(shop, remote, gitea):
    remote.call("POST", "branch_protections", {"rule_name": "release/*"})
    remote.call("POST", "branches", {"new_branch_name": "theirs", "old_ref_name": "main"})
    run = in_draft(shop, EDIT)
    shop.connect(**gitea.connection() | {"token": "0" * 40})
    assert "does not accept the token" in setback_of(run)
    shop.connect(**gitea.connection())
    assert "protected branch" in setback_of(run, branch="release/2")
    assert "already has a branch theirs" in setback_of(run, branch="theirs")
    for name in ("main", "two words", "-f"):
        assert (
            "Choose another name"
            in run.decide(run.review(), "pull_request", 400, branch=name)["detail"]
        )
    push(run, branch="fix")
    assert sorted(remote.branches()) == ["fix", "main", "theirs"]
