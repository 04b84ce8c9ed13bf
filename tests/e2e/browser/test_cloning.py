"""Cloning with a real worker: the page's progress, a kill, and the Python client."""

import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from helix_operator.client import Client
from tests.support.api import Workspace, step
from tests.support.clones import Remote, git_in
from tests.support.hosts import Host
from tests.support.network import serving
from tests.support.server import processes_with
from tests.support.waiting import until


class SlowHost(Host):
    """It answers nothing until it is opened."""

    def __init__(self, git_root):
        super().__init__(git_root=git_root)
        self.open = threading.Event()

    def finish_request(self, request, client_address):
        self.open.wait(120)
        super().finish_request(request, client_address)


@pytest.fixture
def host(tmp_path):
    git_in(tmp_path, "clone", "-q", "--bare", Remote(tmp_path / "shop", {"a.txt": "1\n"}).url)
    with serving(SlowHost(tmp_path)) as host:
        yield host
        host.open.set()


def test_the_page_follows_a_clone_that_fails_and_is_corrected(visit, host):
    page = visit("/workspaces/new/")
    page.get_by_label("Git URL").fill(f"{host.url}/shoq.git")
    page.get_by_role("button", name="Clone the repository").click()
    state = page.locator("#clone-state")
    expect(state).to_contain_text("Cloning. Connecting.")
    host.open.set()
    expect(state).to_contain_text("The clone failed.")
    state.get_by_role("link", name="Repository").click()
    page.get_by_label("Git URL").fill(f"{host.url}/shop.git")
    page.get_by_role("button", name="Save and try again").click()
    expect(state).to_contain_text("Follows trunk.")
    page.get_by_role("link", name="Files").click()
    expect(page.get_by_role("link", name="a.txt")).to_be_visible()


def test_a_clone_and_the_run_that_waits_for_it_survive_a_kill(room, host):
    with Client(room.url, room.http.headers["Authorization"].split()[1]) as client:
        made = client.add_workspace("killed", clone=f"{host.url}/shop.git")
    run = Workspace(room.api, made.id, Path(made.path)).run(
        step("read_file", path="a.txt"), autonomy="full"
    )
    run.reaches("sleeping")
    until(lambda: host.connections, timeout=60)
    room.kill()
    until(lambda: not processes_with(f"{host.url}/shop.git"))
    host.open.set()
    room.start()
    with Client(room.url, room.http.headers["Authorization"].split()[1]) as client:
        assert client.wait_for_clone(made.id, 120).clone_state.status == "ready"
        assert "1" in run.completes(60).output
        client.update_workspace(made.id, branch="gone")
        assert "no branch gone" in client.wait_for_clone(made.id, 120).clone_state.error
        assert client.fetch_workspace(made.id).clone_state.status == "ready"
