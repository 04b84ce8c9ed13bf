"""Defining and testing a connection to a code host."""

import pytest

from runs.models import Event
from tests.support import code_hosts
from tests.support.code_hosts import NAME, TOKEN
from tests.support.forms import open_form


@pytest.fixture
def host(tmp_path):
    with code_hosts.GitHub(tmp_path).running() as host:
        yield host


def connect(ws, host, expect=201, **fields):
    given = {"code_host": "github", "address": host.url, "token": TOKEN} | fields
    return ws.connect("host", expect, **given)


def try_out(ws, saved):
    return ws.api.post(f"connections/{saved['id']}/test/")


def test_the_token_is_never_given_back(idle_ws, host, ada):
    saved = connect(idle_ws, host)
    assert saved["token"] == "(stored)"
    for page in (f"/connections/{saved['id']}/edit/", f"/workspaces/{idle_ws.id}/connections/"):
        assert TOKEN not in ada.get(page).text
    assert TOKEN not in str(list(Event.objects.values("text")))


def test_a_stored_token_is_kept_only_for_its_own_address(idle_ws, host):
    connect(idle_ws, host)
    assert try_out(idle_ws, connect(idle_ws, host, token="(stored)", description="Ours"))["ok"]
    refusal = connect(idle_ws, host, 400, token="(stored)", address="https://example.com")
    assert "for another address" in refusal["detail"]


@pytest.mark.parametrize(
    "wrong",
    [
        {"token": ""},
        {"token": "two words here"},
        {"address": "git.example.com"},
        {"address": "https://ada:hush@example.com"},
        {"address": "https://github.com/acme/shop"},
        {"address": "http://github.com"},
        {"programs": ["git"]},
        {"code_host": None},
        {"code_host": "svn"},
    ],
)
def test_a_wrong_setting_is_refused_by_its_name(idle_ws, host, wrong):
    assert wrong.keys() <= connect(idle_ws, host, 400, **wrong).keys()


def test_github_and_gitlab_need_no_address(idle_ws):
    assert (
        idle_ws.connect("lab", code_host="gitlab", token=TOKEN)["address"] == "https://gitlab.com"
    )


def test_the_test_says_whether_the_workspaces_repository_can_be_pushed_to(idle_ws, host, git):
    saved = connect(idle_ws, host)
    assert "has no repository from there" in try_out(idle_ws, saved)["message"]
    git("remote", "add", "origin", f"{host.url}/{NAME}.git")
    said = f"GitHub accepts the token, as the account helix, which may push to {NAME}."
    assert try_out(idle_ws, saved) == {"ok": True, "message": said}
    host.access["helix"] = "read"
    assert not try_out(idle_ws, saved)["ok"]
    connect(idle_ws, host, token="another-token")
    assert "does not accept the token" in try_out(idle_ws, saved)["message"]
    idle_ws.api.post(f"connections/{idle_ws.connect('db')['id']}/test/", expect=409)


def test_the_pages_add_edit_and_test_one(idle_ws, host, ada):
    page = f"/workspaces/{idle_ws.id}/connections/"
    form = open_form(ada, f"{page}?preset=github", "Save the connection")
    assert form.send({"address": host.url, "token": TOKEN}).status_code == 302
    (saved,) = idle_ws.api.all(f"workspaces/{idle_ws.id}/connections/")
    form = open_form(ada, f"/connections/{saved['id']}/edit/", "Save the connection")
    assert form.send({"name": "ours"}).status_code == 302
    open_form(ada, page, "Test").send({})
    assert "GitHub accepts the token" in ada.get(page).text
