"""From an issue in a real Gitea to its pull request, with a person at the review's page."""

import httpx
import pytest
from playwright.sync_api import expect

from tests.support.api import Run, Workspace
from tests.support.code_hosts import Front
from tests.support.drafts import LINES, work
from tests.support.hooks import SECRET, add_preset, log_of
from tests.support.pull_requests import EDIT, shown_by
from tests.support.server import NO_TLS
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def remote(gitea):
    return gitea.add_repository({"a.txt": LINES})


@pytest.fixture
def clone(room, gitea, remote):
    wanted = {"name": "shop", "clone": remote.url, "code_host": "gitea", "token": gitea.token}
    made = room.api.post("workspaces/", wanted, 201)
    route = f"workspaces/{made['id']}/"
    until(lambda: room.api.get(route)["clone_state"]["status"] == "ready", timeout=120)
    return Workspace(room.api, made["id"], None)


@pytest.fixture
def deliveries(room, clone, remote):
    """Gitea's webhook goes through this to Helix, so that a delivery can be sent again."""
    add_preset(clone, "gitea-label", "fix")
    with Front(room.url).running() as front:
        config = {"url": f"{front.url}/api/v1/hooks/fix/", "secret": SECRET, "content_type": "json"}
        hook = {"type": "gitea", "active": True, "config": config, "events": ["issue_label"]}
        remote.call("POST", "hooks", hook)
        yield front


def send_again(room, asked, **changed):
    headers = {name: value for name, value in asked.headers.items() if name != "host"} | changed
    options = {"content": asked.body, "headers": headers, "trust_env": False, "verify": NO_TLS}
    return httpx.post(room.url + asked.target, timeout=60, **options).status_code


def test_a_labelled_issue_becomes_a_pull_request(room, clone, remote, deliveries, scripted, visit):
    remote.call("POST", "branch_protections", {"rule_name": "release/*"})
    remote.commit({"newer.txt": "It came after the clone.\n"})
    scripted.script(*work(f"test -f newer.txt && {EDIT}", check="grep -q agent a.txt"))
    label = remote.call("POST", "labels", {"name": "helix", "color": "#336699"})["id"]
    remote.call("POST", "issues", {"title": "Name the agent"})
    remote.call("POST", "issues/1/labels", {"labels": [label]})
    ((delivery, status),) = until(lambda: deliveries.asked, timeout=120)
    assert status == 202
    run = Run(room.api, room.api.get(f"runs/{log_of(room.api, 'fix')[0]['run']}/"))
    card = run.rests("waiting", 120).review()

    page = visit(f"/cards/{card['id']}/")
    page.get_by_text("Pull request…").click()
    expect(page.locator(".choices")).to_contain_text(
        f"{remote.name}, and asks to merge it into main"
    )
    page.get_by_label("Branch to push").fill("release/1")
    page.get_by_role("button", name="Push, and open the pull request").click()
    page.get_by_role("link", name="Open the new review").click(timeout=120_000)
    expect(page.locator(".card .error")).to_contain_text("protected branch")
    page.get_by_text("Pull request…").click()
    page.get_by_label("Branch to push").fill("name-the-agent")
    page.get_by_role("button", name="Push, and open the pull request").click()
    run.reaches("completed", 120)

    (pull,) = remote.pull_requests()
    link = page.get_by_role("link", name=f"{remote.name}#{pull['number']}")
    expect(link).to_have_attribute("href", pull["html_url"])
    assert remote.changed_by(pull) == shown_by(card) == ["-line 10", "+agent"]
    assert pull["title"] == "#1 Name the agent"
    assert f"{room.url}/runs/{run.id}/" in pull["body"]

    assert send_again(room, delivery) == 200
    assert send_again(room, delivery, **{"x-gitea-delivery": "as Gitea's own replay"}) == 200
    assert len(room.api.all(f"runs/?workspace={clone.id}")) == 1
    assert sorted(remote.branches()) == ["main", "name-the-agent"]
