"""The pages that set things up, used without JavaScript."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from runs.models import Agent, Memory, Run, SavedModel, SavedRunbook, Workspace
from tests.support.api import runbook, sh, step
from tests.support.model import Fail, Say, finish

KEY = "sk-a-key-of-the-page"


def test_a_model_is_tested_saved_and_used_and_its_key_is_never_shown(ws, ada, model_server):
    form = {"name": "openai:paged", "role": "planner", "base_url": model_server.url, "api_key": KEY}
    model_server.script(Fail(401, f"bad {KEY}"), Say("OK"), finish())
    refused = ada.post("/models/", {**form, "test": ""})
    assert ("refused the API key" in refused.text, KEY in refused.text) == (True, False)
    assert "answers" in ada.post("/models/", {**form, "test": ""}, follow=True).text
    assert not SavedModel.objects.exists()

    ada.post("/models/", form)
    ada.post("/models/", {**form, "api_key": "", "input_price": "2"})
    assert KEY not in ada.get("/models/").text + str(list(SavedModel.objects.values()))
    assert ws.start(goal="Go").completes().data["usage"]["cost_usd"] > 0
    assert model_server.requests[-1].headers["Authorization"] == f"Bearer {KEY}"
    elsewhere = ada.post(
        "/models/", {**form, "api_key": "", "base_url": f"{model_server.url}/other"}
    )
    assert "Enter the key again" in elsewhere.text


def test_an_operator_sees_but_does_not_manage(idle_ws, api_for):
    bob = Client()
    bob.force_login(api_for("bob").user)
    base = f"/workspaces/{idle_ws.id}"
    assert bob.get(f"{base}/files/").status_code == 404
    idle_ws.api.post(
        f"workspaces/{idle_ws.id}/members/", {"username": "bob", "role": "operator"}, 201
    )
    for tab in ("tools", "agents", "settings"):
        assert bob.get(f"{base}/{tab}/").status_code == 200
        assert bob.post(f"{base}/{tab}/", {"name": "x", "field.name": "x"}).status_code == 403
    assert bob.get("/models/").status_code == 403


def test_settings_tools_agents_and_memories_are_kept(idle_ws, ada):
    base = f"/workspaces/{idle_ws.id}"
    form = {
        "field.name": "Shop",
        "field.stuck_turns": "7",
        "field.variables": "A=1=2\r\n",
        "field.turns": "9",
    }
    assert "NAME=value" in ada.post(f"{base}/settings/", {**form, "field.variables": "A"}).text
    ada.post(f"{base}/settings/", form)
    ada.post(f"{base}/tools/", {"tools": ["read_file", "recall"]})
    saved = Workspace.objects.get()
    assert (saved.name, saved.stuck_turns, saved.variables) == ("Shop", 7, {"A": "1=2"})
    assert (saved.budget, saved.grants) == ({"turns": 9}, ["read_file", "recall"])

    assert ada.post(f"{base}/agents/", {"name": "x", "tools": ["shell"]}).status_code == 400
    ada.post(f"{base}/agents/", {"name": "reader", "tools": ["read_file"]})
    ada.post(f"/agents/{Agent.objects.get(tools=['read_file']).pk}/remove/")
    ada.post(f"{base}/memories/", {"text": "Tea at four", "kind": "fact", "scope": "user"})
    ada.post(f"/memories/{Memory.objects.get().pk}/", {"text": "Tea at five", "kind": "fact"})
    assert "Tea at five" in ada.get(f"{base}/memories/?q=teas").text
    ada.post(f"/memories/{Memory.objects.get().pk}/", {"remove": ""})
    assert (Agent.objects.count(), Memory.objects.count()) == (0, 0)


def test_two_edits_of_one_runbook_do_not_overwrite_each_other(idle_ws, ada):
    ada.post(f"/workspaces/{idle_ws.id}/runbooks/new/", {"text": runbook(sh("ls"))})
    saved = SavedRunbook.objects.get()
    edits = [{"text": runbook(sh(command)), "version": saved.version} for command in ("pwd", "id")]
    assert [ada.post(f"/runbooks/{saved.pk}/edit/", edit).status_code for edit in edits] == [
        302,
        409,
    ]
    assert "pwd" in SavedRunbook.objects.get().text


@pytest.mark.parametrize(
    ("path", "status", "shown"),
    [
        ("", 200, "notes.txt"),
        ("notes.txt", 200, "[redacted:KEY]"),
        (".env", 200, "may hold secrets"),
        ("image", 200, "binary"),
        ("../canary", 404, "no file"),
        ("link", 404, "no file"),
    ],
)
def test_the_file_viewer_shows_no_secret_and_nothing_outside(idle_ws, ada, path, status, shown):
    idle_ws.write(".env", "KEY=hush-hush-123\n")
    idle_ws.write("notes.txt", "It is hush-hush-123")
    idle_ws.write("image", b"\0\1\2")
    (idle_ws / "link").symlink_to(idle_ws.write("../canary", "hush-outside"))
    answer = ada.get(f"/workspaces/{idle_ws.id}/files/", {"path": path})
    assert (answer.status_code, shown in answer.text, "hush-" in answer.text) == (
        status,
        True,
        False,
    )


def test_lists_follow_their_filters_and_insights_add_up(ws, ada):
    for name, call in {
        "Alpha": step("list_files"),
        "Beta": step("write_file", path="a", content="a"),
    }.items():
        last = ws.start(runbook=runbook(call, name=name))
    last.card()

    def titles(url):
        return [
            name for name in ("Alpha", "Beta") if name in ada.get(url).text.partition("<main")[2]
        ]

    assert titles("/runs/") == ["Alpha", "Beta"]
    assert titles("/runs/?q=alp") == titles("/runs/?status=completed") == ["Alpha"]
    assert (
        titles("/inbox/?risk=write") == titles(f"/inbox/?workspace={ws.id}&kind=call") == ["Beta"]
    )
    assert titles("/runs/?page=2") == titles("/inbox/?kind=stuck") == titles("/runs/?q=%00") == []
    figures = ada.get("/insights/").context
    assert dict(figures["outcomes"]) == {"completed": 1, "failed": 0, "cancelled": 0, "active": 1}
    assert (figures["asking"], len(figures["found"].waits)) == ([("write_file", 1)], 2)


def test_a_long_run_opens_with_as_many_queries_as_a_short_one(ws, ada):
    counts = []
    for length in (5, 150):
        run = ws.run(*[step("list_files")] * length).completes(90)
        with CaptureQueriesContext(connection) as queries:
            page = ada.get(f"/runs/{run.id}/")
        counts.append(len(queries))
    assert counts[0] == counts[1]
    assert "Earlier steps" in page.text
    assert "t1<" in ada.get(f"/runs/{run.id}/tasks/").text


def test_a_runbooks_form_needs_what_has_no_default(idle_ws, ada):
    inputs = {"where": {"choices": ["prod", "staging"]}, "note": {"default": "one\ntwo"}, "who": {}}
    ada.post(f"/workspaces/{idle_ws.id}/runbooks/new/", {"text": runbook(sh("ls"), inputs=inputs)})
    url = f"/runbooks/{SavedRunbook.objects.get().pk}/"
    assert all(part in ada.get(url).text for part in ("Choose…", "one\ntwo</textarea>"))
    form = {"field.where": "staging", "field.note": "one\r\ntwo", "field.who": ""}
    assert "who is required" in ada.post(url, form).text
    ada.post(url, {**form, "field.who": "me"})
    assert Run.objects.get().inputs == {"where": "staging", "note": "one\ntwo", "who": "me"}
