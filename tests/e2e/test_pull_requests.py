"""Pull requests from a real server to a real Gitea, with Helix killed at each step."""

import pytest

from helix_operator.client import Client
from tests.support.code_hosts import Front
from tests.support.drafts import LINES, in_draft
from tests.support.pull_requests import EDIT, go_on, shown_by

pytestmark = pytest.mark.usefixtures("sandbox", "short_lease")
FETCH, PUSH = "POST .*/git-upload-pack", "POST .*/git-receive-pack"
OPEN, DESCRIBE = "POST .*/pulls$", "PATCH .*/pulls/1$"


@pytest.fixture
def remote(gitea):
    return gitea.add_repository({"a.txt": LINES})


@pytest.fixture
def front(gitea):
    with Front(gitea.url).running() as front:
        yield front


@pytest.fixture
def shop(helix, folder, git, gitea, remote, front):
    git("remote", "add", "origin", f"{front.url}/{remote.name}.git")
    remote.pull_into(git)
    shop = helix.api.workspace(folder)
    with Client(helix.url, helix.token) as client:
        saved = client.save_connection(shop.id, **gitea.connection() | {"address": front.url})
        assert client.test_connection(saved.id).ok
    return shop


def kill_at(helix, trap):
    assert trap.sprung.wait(120)
    helix.kill()
    trap.release.set()


def test_a_kill_at_each_step_leaves_one_branch_and_one_request(helix, shop, remote, front):
    first = in_draft(shop, EDIT)
    steps = [front.trap(FETCH), front.trap(PUSH, after=True)]
    steps += [front.trap(OPEN), front.trap(OPEN, after=True)]
    first.end_review("pull_request", branch="fix")
    for step in steps:
        kill_at(helix, step)
        helix.start()
    assert first.completes(120).data["pull_request"]["number"] == 1
    assert front.count(PUSH) == front.count(OPEN) == 1

    second = go_on(first, "echo c > c.txt")
    card = second.review()
    steps = [front.trap(PUSH), front.trap(PUSH, after=True), front.trap(DESCRIBE, after=True)]
    second.decide(card, "pull_request")
    for step in steps:
        kill_at(helix, step)
        helix.start()
    second.completes(120)
    assert (front.count(PUSH), front.count(OPEN), front.count(DESCRIBE)) == (2, 1, 1)
    (pull,) = remote.pull_requests()
    assert sorted(remote.branches()) == ["fix", "main"]
    assert remote.changed_by(pull) == shown_by(card)
    assert [each["kind"] for each in first.cards + second.cards] == ["review", "review"]


def test_a_request_that_is_merged_while_helix_is_down_is_not_opened_again(
    helix, shop, remote, front
):
    step = front.trap(OPEN, after=True)
    run = in_draft(shop, EDIT).end_review("pull_request", branch="fix")
    kill_at(helix, step)
    remote.merge(1)
    remote.call("DELETE", "branches/fix")
    helix.start()
    assert run.completes(120).data["pull_request"]["number"] == 1
    assert len(remote.pull_requests()) == 1
    assert list(remote.branches()) == ["main"]
