"""From a push that lacks credentials, through the link that sets them up, to a push that works."""

import subprocess

import asyncssh
import pytest
from playwright.sync_api import expect

from tests.support import hosts
from tests.support.api import sh
from tests.support.git import need

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def bare(tmp_path, ws, git):
    ws.set(network="listed")
    git("commit", "-q", "--allow-empty", "-m", "First")
    subprocess.run(["git", "init", "-q", "--bare", tmp_path / "shop.git"], check=True)
    return tmp_path / "shop.git"


def test_the_link_of_a_push_over_ssh_leads_to_a_connection_that_works(ws, visit, git, bare):
    need("ssh")
    host_key, user_key = (asyncssh.generate_private_key("ssh-ed25519") for _ in range(2))
    with hosts.git_over_ssh(host_key, user_key) as port:
        git("remote", "add", "origin", f"ssh://git@127.0.0.1:{port}{bare}")
        refused = ws.run(sh("git push origin HEAD:main")).rests("failed")
        assert refused.cards == []

        page = visit(f"/runs/{refused.id}/")
        page.get_by_role("link", name="Set up a connection").click()
        page.get_by_label("file GIT_SSH_KEY").fill(user_key.export_private_key().decode().strip())
        known = f"[127.0.0.1]:{port} {host_key.export_public_key().decode()}"
        page.get_by_label("file KNOWN_HOSTS").fill(known)
        name = page.locator("form:has-text('Save the connection') [name=name]").input_value()
        page.get_by_role("button", name="Save the connection").click()
        expect(page.get_by_text(f"The connection {name} is added.")).to_be_visible()

        assert name in ws.run(sh("git push origin HEAD:main")).rests("failed").output
        check = {"command": "git ls-remote --exit-code origin main", "connections": [name]}
        run = ws.run(sh("git push origin HEAD:main", connections=[name], check=check))
        run.approve_all()
    assert git("rev-parse", "HEAD").strip() in run.output
