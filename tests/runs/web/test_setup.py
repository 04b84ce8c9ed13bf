"""The pages that set things up, used without JavaScript."""

import pytest
from django.db import connection
from django.test import Client
from django.test.utils import CaptureQueriesContext

from runs.models import Agent, Memory, Workspace
from tests.support.api import runbook, step
from tests.support.forms import open_form, submit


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
    form = {"name": "Shop", "stuck_turns": "7", "variables": "A=1=2\n", "budget.turns": "9"}
    submit(ada, f"{base}/settings/", "Save", **form)
    submit(ada, f"{base}/tools/", "Save", tools=["read_file", "recall"])
    saved = Workspace.objects.get()
    assert (saved.name, saved.stuck_turns, saved.variables) == ("Shop", 7, {"A": "1=2"})
    assert (saved.budget, saved.grants) == ({"turns": 9}, ["read_file", "recall"])

    assert submit(ada, f"{base}/agents/", "Add", name="x", tools=["shell"]).status_code == 400
    submit(ada, f"{base}/agents/", "Add", name="reader", tools=["read_file"])
    submit(ada, f"/agents/{Agent.objects.get(tools=['read_file']).pk}/remove/", "Remove")
    submit(ada, f"{base}/memories/", "Remember it", text="Tea at four", scope="user")
    submit(ada, f"/memories/{Memory.objects.get().pk}/", "Save", text="Tea at five")
    assert "Tea at five" in ada.get(f"{base}/memories/?q=teas").text
    submit(ada, f"/memories/{Memory.objects.get().pk}/remove/", "Remove")
    assert (Agent.objects.count(), Memory.objects.count()) == (0, 0)


def test_tabs_of_settings_and_tools_do_not_conflict_with_each_other(idle_ws, ada):
    base = f"/workspaces/{idle_ws.id}"
    settings = open_form(ada, f"{base}/settings/", "Save")
    submit(ada, f"{base}/tools/", "Save", tools=["wait"])
    assert settings.send({"name": "Shop"}).status_code == 302
    assert Workspace.objects.get(name="Shop").grants == ["wait"]


def test_the_tool_of_a_plugin_that_is_not_loaded_stays_granted_until_it_is_unticked(idle_ws, ada):
    Workspace.objects.update(grants=["read_file", "deploy"])
    page = f"/workspaces/{idle_ws.id}/tools/"
    submit(ada, page, "Save the tools")
    assert Workspace.objects.get().grants == ["read_file", "deploy"]
    submit(ada, page, "Save the tools", tools=["read_file"])
    assert Workspace.objects.get().grants == ["read_file"]


def test_a_conflict_shows_what_the_other_person_saved(idle_ws, ada):
    old_tab = open_form(ada, f"/workspaces/{idle_ws.id}/settings/", "Save")
    idle_ws.set(max_autonomy="semi")
    conflict = old_tab.send({"name": "Shop"}).context["form"]
    assert dict(conflict.stored_instead) == {"Name": "project", "Highest autonomy level": "semi"}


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
    assert {name: runs for name, runs in figures["outcomes"] if runs} == {
        "completed": 1,
        "active": 1,
    }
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


def test_an_agents_form_names_the_revoked_tools_that_saving_takes_away(idle_ws, ada):
    body = {"name": "reader", "tools": ["shell", "wait"]}
    agent = idle_ws.api.post(f"workspaces/{idle_ws.id}/agents/", body, 201)
    idle_ws.set(grants=["shell"])
    assert "Saving takes away wait" in ada.get(f"/agents/{agent['id']}/edit/").text


@pytest.mark.parametrize(
    ("page", "button", "typed", "said"),
    [
        ("agents/", "Add", {"name": "a", "model": "antropic:x"}, "There is no provider"),
        ("agents/", "Add", {"name": "a", "tools": ["revoked"]}, "no longer offered"),
        ("rules/", "Backtest", {"evidence": "tests="}, "a name and a command"),
        ("triggers/", "Save", {"name": "t", "goal": "Go", "time_zone": "new york"}, "America/New_"),
        ("connections/?preset=git", "Save the connection", {}, "lacks them: GH_TOKEN."),
    ],
)
def test_a_slip_is_named_in_plain_words(idle_ws, ada, page, button, typed, said):
    assert said in submit(ada, f"/workspaces/{idle_ws.id}/{page}", button, **typed).text


def test_an_account_that_is_switched_off_is_not_only_called_unknown(idle_ws, ada, api_for):
    bob = api_for("bob").user
    bob.is_active = False
    bob.save()
    adding = submit(ada, f"/workspaces/{idle_ws.id}/members/", "Add the member", username="bob")
    assert "account is switched off" in adding.text
    assert "The account bob is switched off" in ada.post("/people/bob/link/").text
