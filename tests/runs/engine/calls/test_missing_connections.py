import html
import re
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.support.api import sh, step
from tests.support.forms import open_form

HTTPS, SSH = "https://git.example/shop.git", "git@git.example:shop.git"


@pytest.fixture
def remote(ws, git, sandbox):
    """No test approves a command for a host that is not on the loopback."""
    git("commit", "-q", "--allow-empty", "-m", "First")
    return lambda url: git("remote", "add", "origin", url)


@pytest.fixture
def locked_server():
    class Locked(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(401)
            self.send_header("WWW-Authenticate", 'Basic realm="git"')
            self.end_headers()

    with HTTPServer(("127.0.0.1", 0), Locked) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def link_on(page):
    return html.unescape(re.search(r'<a href="([^"]+)">Set up a connection', page.text)[1])


@pytest.mark.parametrize(
    ("url", "command"),
    [
        (HTTPS, "git push"),
        (HTTPS, "git push --all"),
        (HTTPS, "git add -A && git commit -m Fix && git push -u origin main 2>&1 | tail -3"),
        (SSH, "git push origin main"),
        (SSH, "git pull"),
        ("../local.git", f"git push {HTTPS} main"),
        ("../local.git", f"git clone {SSH}"),
    ],
)
def test_a_command_that_needs_credentials_says_so_before_any_card(ws, remote, url, command):
    remote(url)
    run = ws.run(sh(command)).rests("failed")
    assert run.cards == []
    assert "credentials for git.example" in run.output
    assert "only an admin" in run.output


@pytest.mark.parametrize(
    ("url", "command"),
    [
        ("../local.git", "git push"),
        (HTTPS, "git push ../local.git main"),
        (HTTPS, "git fetch"),
        ("https://ada:token@git.example/shop.git", "git push"),
        ("http://127.0.0.1:9/shop.git", "git push"),
        (HTTPS, "git remote set-url origin ../local.git && git push"),
        (HTTPS, "cd other && git push"),
        (HTTPS, "git -c http.extraHeader=X:1 push"),
        (SSH, "GIT_SSH_COMMAND=./my-ssh git push"),
        (SSH, "git fetch || true"),
    ],
)
def test_a_command_that_may_work_without_a_connection_gets_its_card(ws, remote, url, command):
    remote(url)
    ws.run(sh(command)).card("plan")


def test_a_push_with_a_secret_gets_its_card(ws, remote):
    remote(HTTPS)
    ws.write(".env", "TOKEN=a-long-token")
    ws.run(step("shell", command="git push", secrets=[".env"])).card("plan")


def test_a_push_with_the_repositorys_own_helper_gets_its_card(ws, remote, git):
    remote(HTTPS)
    git("config", "credential.helper", "store --file .git/credentials")
    ws.run(sh("git push")).card("plan")


def test_the_planner_is_told_to_name_the_connection_that_is_there(ws, remote):
    remote(HTTPS)
    ws.connect("forge", programs=["git"], hosts=["git.example"])
    assert 'Add connections: ["forge"]' in ws.run(sh("git push")).rests("failed").output
    ws.run(step("shell", command="git push", connections=["forge"])).card("plan")


def test_a_deny_rule_comes_first(ws, remote):
    remote(HTTPS)
    ws.rule("deny", prefix="git push")
    assert ws.run(sh("git push")).rests("failed").statuses == ["denied"]


@pytest.mark.parametrize("url", [HTTPS, SSH])
def test_the_runs_page_links_to_a_form_that_is_filled_in(ws, remote, ada, url):
    remote(url)
    run = ws.run(sh("git push")).rests("failed")
    form = open_form(ada, link_on(ada.get(f"/runs/{run.id}/")), "Save the connection")
    assert form["hosts"].split() == ["git.example"]
    assert form["programs"].split() == ["git"]
    assert form.send().status_code in (302, 303)


def test_a_plans_card_has_the_link(ws, remote, ada):
    remote(HTTPS)
    run = ws.run(sh("touch a"), sh("git push"))
    run.card("plan")
    assert link_on(ada.get(f"/runs/{run.id}/")).endswith("git.example")


def test_a_server_that_turns_git_away_leads_to_the_link(ws, remote, ada, locked_server):
    remote(f"{locked_server}/shop.git")
    run = ws.run(sh("git fetch")).choose("approve", "plan").rests("failed")
    form = open_form(ada, link_on(ada.get(f"/runs/{run.id}/")), "Save the connection")
    assert f"credential.{locked_server}.helper" in form["variables"]
