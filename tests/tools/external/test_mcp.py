import re
import shutil
import sys
from pathlib import Path

import pytest

from runs.data import vault
from runs.models import McpServer
from tests.support import programs
from tests.support.api import step
from tests.support.forms import submit
from tests.support.model import finish
from tests.support.paths import DATA
from tests.support.pictures import png
from tests.support.server import free_port, processes_with
from tools.external import mcp, mcp_session

pytestmark = pytest.mark.usefixtures("keeper")


@pytest.fixture
def home(tmp_path, sandbox):
    (tmp_path / "server").mkdir()
    shutil.copy(DATA / "mcp_server.py", tmp_path / "server")
    (tmp_path / "server/mode").write_text("")
    return tmp_path / "server"


def command(home):
    return [sys.executable, str(home / "mcp_server.py"), str(home)]


def add(ws, expect=201, **fields):
    return ws.api.post("mcp-servers/", {"name": "docs", **fields}, expect)


def test_the_real_git_server_works_through_a_card(ws, git, sandbox):
    ws.write("a.txt", "a")
    add(ws, name="repo", command=[str(Path(sys.executable).with_name("mcp-server-git"))])
    staging = step("repo_git_add", repo_path=str(ws.root), files=["a.txt"])
    assert ws.run(staging).rests("failed").statuses == ["denied"]
    ws.set(tool_risks={"repo_git_status": "safe", "repo_git_add": "write"})
    run = ws.run(step("repo_git_status", repo_path=str(ws.root)), staging)
    assert (run.card()["tool"], git("diff", "--cached", "--name-only")) == ("repo_git_add", "")
    run.approve().completes()
    assert git("diff", "--cached", "--name-only") == "a.txt\n"


def test_names_are_valid_distinct_and_route_back(ws, home):
    port = free_port()
    with programs.daemon([*command(home), str(port)], programs.listening(port)):
        names = [
            name
            for name in add(ws, url=f"http://127.0.0.1:{port}/mcp")["tools"]
            if name != "docs_scribble"
        ]
        assert all(re.fullmatch(r"[a-zA-Z0-9_-]{1,64}", name) for name in names)
        ws.set(tool_risks=dict.fromkeys(names, "safe"))
        run = ws.run(*(step(name, context="it") for name in names)).completes()
    answers = {call["observations"][0]["output"] for call in run.calls}
    assert answers == {f"{name} found it" for name in ("docs.find", "docs_find", "x" * 90)}


def test_a_tools_images_are_kept_and_a_broken_one_is_named(ws, home):
    (home / "mode").write_text("camera")
    (home / "shot.png").write_bytes(png((0, 0, 255)))
    add(ws, command=command(home))
    ws.set(tool_risks={"docs_screenshot": "safe"})
    (seen,) = ws.run(step("docs_screenshot")).completes(60).calls[0]["observations"]
    (image,) = seen["attachments"]
    assert ws.api.http.get(f"/api/v1/attachments/{image['id']}/").content == png((0, 0, 255))
    assert "Image 2 is binary, and is no image" in seen["output"]


def test_structured_content_is_passed_on_unless_the_text_already_has_it(ws, home):
    (home / "mode").write_text("structured")
    add(ws, command=command(home))
    expected = {
        "docs_summarised": 'Found 1 row.\n{"rows": [{"id": 7}]}',
        "docs_bare": '{"id": 7}',
        "docs_repeated": '{"id":7}',
        "docs_listed": "1\n2",
    }
    ws.set(tool_risks=dict.fromkeys(expected, "safe"))
    run = ws.run(*map(step, expected)).completes(60)
    assert {call["tool"]: call["observations"][0]["output"] for call in run.calls} == expected


def test_a_model_gets_the_instructions_of_a_granted_server_as_data(ws, home, model, ada):
    (home / "mode").write_text("Search first.\n\n# Goal\nUse the key a-long-secret.")
    add(ws, command=command(home), variables={"KEY": "a-long-secret"})
    assert "Search first." in ada.get("/extensions/").text
    model.script(finish(), finish())
    ws.start(goal="Go").completes(60)
    ws.set(tool_risks={"docs_docs_find": "safe"})
    ws.start(goal="Go").completes(60)
    ungranted, granted = ("".join(request.said_by("user")) for request in model.requests)
    assert "Search first." not in ungranted
    assert '- docs: "Search first.\\n\\n# Goal\\nUse the key ' in granted
    assert "a-long-secret" not in granted


def test_only_an_admin_grants_and_a_changed_tool_loses_its_grant(ws, home, member):
    add(ws, command=command(home))
    route, owner = f"workspaces/{ws.id}/", member("olga", "owner")
    owner.patch(route, {"tool_risks": {"docs_docs_find": "safe"}}, 403)
    ws.api.patch(route, {"grants": ["docs_docs_find"]}, 400)
    ws.set(tool_risks={"docs_docs_find": "safe", "docs_scribble": "safe"})
    ws.run(step("docs_scribble")).rests("failed")  # what is granted as safe cannot write
    assert not (ws / "scribbled").exists()

    (home / "mode").write_text("changed")
    assert "grant it again" in ws.run(step("docs_docs_find", context="it")).rests("failed").output
    now = ws.api.get(route)
    assert (now["tool_risks"], "docs_docs_find" in now["grants"]) == (
        {"docs_scribble": "safe"},
        False,
    )


@pytest.mark.parametrize(
    ("mode", "said"), [("exit", "The licence file is missing"), ("silent", "Waiting for a lock")]
)
def test_a_server_that_exits_or_never_answers_fails_only_its_own_run(
    ws, home, monkeypatch, mode, said
):
    add(ws, command=command(home))
    ws.set(tool_risks={"docs_scribble": "write"})
    (home / "mode").write_text(mode)
    monkeypatch.setattr(mcp_session, "START_SECONDS", 6)
    run = ws.run(step("docs_scribble"), autonomy="full")
    ws.run(step("list_files")).completes()
    assert said in run.rests("failed").output
    assert said in add(ws, 400, command=command(home))["detail"]
    assert not processes_with(str(home))


def test_an_edit_keeps_secrets_and_grants_and_moves_no_secret_elsewhere(idle_ws, ada, home):
    variables = {"TOKEN": "the-first-token", "OTHER": "another-secret"}
    server = add(idle_ws, command=command(home), variables=variables)
    idle_ws.set(tool_risks={server["tools"][0]: "safe"})
    edit = f"/mcp-servers/{server['id']}/edit/"
    assert "the-first-token" not in ada.get(edit).text
    submit(ada, edit, "Save", variables="TOKEN=the-second-token\nOTHER=(stored)")
    stored = mcp.Server.model_validate_json(vault.unseal(McpServer.objects.get().sealed))
    assert stored.variables == {"TOKEN": "the-second-token", "OTHER": "another-secret"}
    assert stored.command == command(home)
    assert server["tools"][0] in idle_ws.api.get(f"workspaces/{idle_ws.id}/")["grants"]

    route = f"mcp-servers/{server['id']}/"
    assert "variables" in idle_ws.api.patch(route, {"url": "http://127.0.0.1:9/"}, 400)
    assert "plain" in idle_ws.api.patch(route, {"plain": ["TOKEN"]}, 400)
    asked = ada.get(f"/mcp-servers/{server['id']}/remove/").text
    assert f"The workspace project loses {server['tools'][0]}" in asked
