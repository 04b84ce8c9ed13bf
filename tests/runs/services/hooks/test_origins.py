"""Who may start a run from a code host, and that Helix's own pull requests do not."""

import pytest

from runs.models import Conversation, PullRequest, Run
from tests.support import code_hosts
from tests.support.hooks import add_hook, deliver, log_of
from tests.support.payloads import REPOSITORY, SHA, github, gitlab

pytestmark = pytest.mark.slow  # GitHub's schemas come only with the full set of packages

BRANCH = "helix/fix-totals"


@pytest.fixture(params=[code_hosts.GitHub, code_hosts.GitLab])
def host(request, tmp_path, idle_ws):
    with request.param(tmp_path).running() as host:
        add_hook(idle_ws, host.kind)
        yield host


def connect(ws, host):
    return ws.connect("host", code_host=host.kind, address=host.url, token=code_hosts.TOKEN)


def comment_by(person, host, address=None):
    where = {"person": person, "address": address or host.url}
    if host.kind == "gitlab":
        return gitlab("note", {"note": "@helix"}, **where)
    return github("IssueCommentCreated", comment={"author_association": "MEMBER"}, **where)


def test_the_host_says_who_may_start_a_run(api, idle_ws, host):
    connect(idle_ws, host)
    for person in ("rita", "stranger"):
        answer = deliver(api, host.kind, comment_by(person, host), 200)
        assert answer["detail"] == f"{person} has no write access to {REPOSITORY}."
    assert deliver(api, host.kind, comment_by("ada", host))["started_by"] == f"{host.kind}:ada"


def test_without_a_connection_a_delivery_is_denied_until_one_is_added(api, idle_ws, host, ada):
    answer = deliver(api, host.kind, comment_by("ada", host), 200)
    assert answer["outcome"] == "denied"
    assert "connection of the workspace" in answer["detail"]
    connection = connect(idle_ws, host)["id"]
    api.post(f"deliveries/{answer['delivery']}/retry/", expect=202)
    assert "asks it who has write access" in ada.get(f"/connections/{connection}/remove/").text


def test_a_namesake_on_another_host_is_not_asked_about(api, idle_ws, host):
    connect(idle_ws, host)
    payload = comment_by("ada", host, "https://git.example.com")
    assert deliver(api, host.kind, payload, 200)["outcome"] == "denied"
    assert host.asked == []


def test_a_payload_that_names_nobody_is_denied_unless_anyone_may(api, idle_ws, host):
    assert "does not name a person" in deliver(api, host.kind, {}, 200)["detail"]
    api.patch("triggers/hook/", {"from_anyone": True})
    deliver(api, host.kind, {})


def test_a_host_that_does_not_answer_starts_nothing_and_can_be_asked_again(api, idle_ws, host):
    connect(idle_ws, host)
    payload = comment_by("ada", host)
    host.trap("GET", host.refusal(401))
    assert "does not accept the token" in deliver(api, host.kind, payload, 503)["detail"]
    host.trap("GET", host.refusal(401))
    api.post(f"deliveries/{log_of(api)[0]['id']}/retry/", expect=409)
    assert not Run.objects.exists()
    deliver(api, host.kind, payload)


def test_the_owner_of_a_personal_repository_needs_no_asking(api, idle_ws):
    add_hook(idle_ws, "github")
    deliver(api, "github", github("IssuesLabeled", "acme"))


@pytest.fixture
def pushed(idle_ws):
    conversation = Conversation.objects.create(workspace_id=idle_ws.id)
    PullRequest.objects.create(
        conversation=conversation, repository=REPOSITORY, branch=BRANCH, commits=[SHA]
    )


def test_what_follows_from_helixs_pull_request_on_github_starts_nothing(api, idle_ws, pushed):
    add_hook(idle_ws, "github", from_anyone=True)
    request = {"head": {"ref": BRANCH}}
    for payload in (
        github("Push", ref=f"refs/heads/{BRANCH}"),
        github("PullRequestOpened", pull_request=request),
        github("PullRequestSynchronize", pull_request=request),
        github("WorkflowRunCompleted", workflow_run={"head_branch": BRANCH}),
        github("CheckRunCompleted", check_run={"check_suite": {"head_branch": BRANCH}}),
        github("Status", sha=SHA),
    ):
        assert "Helix's own" in deliver(api, "github", payload, 200)["detail"]
    for payload in (
        github("PullRequestLabeled", pull_request=request),
        github("PullRequestReviewSubmitted", pull_request=request),
        github("Status", sha="0" * 40),
        github("WorkflowRunCompleted", workflow_run={"head_branch": "main", "head_sha": SHA}),
    ):
        deliver(api, "github", payload)


def test_a_check_of_helixs_merge_with_a_persons_commits_starts_nothing(api, idle_ws, pushed):
    add_hook(idle_ws, "github", from_anyone=True)
    PullRequest.objects.update(push={"own": SHA, "tip": "1" * 40})
    assert "Helix's own" in deliver(api, "github", github("Status", sha="1" * 40), 200)["detail"]


def test_what_follows_from_helixs_merge_request_on_gitlab_starts_nothing(api, idle_ws, pushed):
    add_hook(idle_ws, "gitlab", from_anyone=True)
    request = {"source_branch": BRANCH}
    for payload in (
        gitlab("push", None, ref=f"refs/heads/{BRANCH}"),
        gitlab("merge_request", request | {"action": "open"}),
        gitlab("pipeline", {"ref": BRANCH}),
        gitlab("pipeline", {"ref": "refs/merge-requests/3/head"}, merge_request=request),
    ):
        assert "Helix's own" in deliver(api, "gitlab", payload, 200)["detail"]
    deliver(api, "gitlab", gitlab("note", {"note": "@helix"}, merge_request=request))
