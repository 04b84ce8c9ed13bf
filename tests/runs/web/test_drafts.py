"""What the pages say of a draft, from its start to each of its endings."""

import threading
from html import unescape

import pytest
from django.urls import reverse

from runs.engine.drafts.copies import Copy
from runs.models import Conversation, Draft, Trigger
from runs.notifications import outbox
from tests.support.api import Run, runbook, sh, step
from tests.support.drafts import changed, in_draft, no_copy_is_left, work
from tests.support.forms import form_in, open_form, submit
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox")
TWO_FILES = ("echo a > a.txt", "echo b > b.txt")


def text_of(client, address):
    page = client.get(address)
    assert page.status_code == 200
    return " ".join(unescape(page.text).split())


def page_of(client, run):
    return text_of(client, f"/runs/{run.id}/")


def undo_links(client, run):
    shown = page_of(client, run)
    return [call["tool"] for call in run.calls if f"undo/?call={call['id']}" in shown]


@pytest.fixture
def repository(ws, git):
    ws.write("README", "Hello\n")
    git("add", ".")
    git("commit", "-m", "First")
    return ws


@pytest.mark.parametrize(
    ("values", "expected"), [({}, True), ({"draft": "no"}, False), ({"draft": None}, False)]
)
def test_a_goal_gets_a_draft_unless_the_form_says_otherwise(idle_ws, ada, model, values, expected):
    submit(ada, f"/workspaces/{idle_ws.id}/", "Start", goal="Go", **values)
    assert Conversation.objects.get().in_draft == expected


@pytest.mark.parametrize(("values", "expected"), [({}, False), ({"draft": "yes"}, True)])
def test_a_runbook_works_in_place_unless_a_draft_is_chosen(idle_ws, ada, values, expected):
    saved = idle_ws.api.post(f"workspaces/{idle_ws.id}/runbooks/", {"text": runbook(sh("ls"))}, 201)
    submit(ada, f"/runbooks/{saved['id']}/", "Run the runbook", **values)
    assert Conversation.objects.get().in_draft == expected


def test_without_a_sandbox_the_draft_is_disabled_with_the_reason(idle_ws, ada, settings):
    settings.HELIX_SANDBOX = "off"
    form = open_form(ada, "/", "Start")
    assert [c.value for c in form.controls if "disabled" in c.attributes] == ["yes"]
    assert form["draft"] == "no"
    assert "A draft needs the sandbox." in text_of(ada, "/")


def test_a_folder_that_is_too_large_is_refused_beside_the_choice(idle_ws, ada, model, settings):
    settings.HELIX_DRAFT_LIMIT_MB = 1
    idle_ws.write("data/big", "x" * 2_000_000)
    answer = open_form(ada, "/", "Start").send({"goal": "Go"})
    assert set(form_in(answer, "Start").invalid_names) == {"draft"}
    assert form_in(answer, "Start")["goal"] == "Go"
    submit(ada, f"/workspaces/{idle_ws.id}/settings/", "Save the settings", draft_excludes="data")
    assert open_form(ada, "/", "Start").send({"goal": "Go"}).status_code == 302


def test_the_start_page_names_a_run_that_already_works_in_place(ws, ada):
    assert "Already working in place" not in text_of(ada, "/")
    ws.run(step("wait", seconds=3600)).reaches("sleeping")
    assert "Already working in place" in text_of(ada, "/")
    elsewhere = ws.api.workspace_of_its_own()
    assert "Already working in place" not in text_of(ada, f"/workspaces/{elsewhere.id}/")


def test_a_trigger_with_a_draft_says_why_it_cannot_start(idle_ws, ada, model, settings):
    address = f"/workspaces/{idle_ws.id}/triggers/"
    submit(ada, address, "Save the trigger", name="nightly", goal="Go", draft=True)
    assert Trigger.objects.get().draft
    settings.HELIX_SANDBOX = "off"
    assert "It cannot start its run.</b> A draft needs the sandbox." in text_of(ada, address)


def test_a_rule_from_the_form_can_spare_the_review(ws, ada):
    form = open_form(ada, f"/workspaces/{ws.id}/rules/", "Backtest the rule")
    submit(ada, form.send({"ruling": "allow", "tool": "merge"})["Location"], "Save the rule")
    in_draft(ws, *TWO_FILES).completes()
    assert ws.read("a.txt") == "a\n"


def test_a_rule_for_a_misspelt_merge_is_refused(idle_ws):
    assert "merge" in idle_ws.rule("ask", tool="merg", expect=400)["detail"].partition(".")[2]


def test_an_open_review_is_in_the_lists_and_its_steps_can_be_undone(ws, ada):
    run = in_draft(ws, *TWO_FILES)
    card = run.review()
    assert "The changes are in a draft, and not in the folder." in page_of(ada, run)
    assert undo_links(ada, run) == ["shell", "shell"]
    assert "needs a review" in text_of(ada, "/runs/")
    assert f"/cards/{card['id']}/" in text_of(ada, f"/workspaces/{ws.id}/drafts/")


@pytest.mark.parametrize(
    ("choice", "fields", "sentence", "undoable"),
    [
        ("approve", {}, "The draft was applied to the folder.", ["merge"]),
        ("approve", {"paths": ["a.txt"]}, "Some files were applied to the folder.", ["merge"]),
        ("branch", {"branch": "fix"}, "The work is on the branch fix.", ["merge"]),
        ("discard", {}, "The draft was discarded.", []),
    ],
)
def test_every_report_says_where_the_changes_are(
    repository, ada, choice, fields, sentence, undoable
):
    run = in_draft(repository, *TWO_FILES).end_review(choice, **fields)
    run.stands_still()
    assert sentence in page_of(ada, run)
    assert sentence in ada.get(f"/runs/{run.id}/report.md").text
    assert sentence in run.api.get(f"runs/{run.id}/report/")["whereabouts"]
    assert sentence in text_of(ada, reverse("admin:story", args=[run.id]))
    assert undo_links(ada, run) == undoable
    assert ("Undo the run" in text_of(ada, f"/runs/{run.id}/changes/")) == bool(undoable)


@pytest.mark.parametrize(
    ("choice", "sentence"), [("approve", "that has been undone"), ("branch", "has removed it")]
)
def test_after_an_undo_no_change_is_listed(repository, ada, choice, sentence):
    run = in_draft(repository, *TWO_FILES).end_review(choice).completes()
    submit(ada, f"/runs/{run.id}/undo/", "Restore" if choice == "approve" else "Undo it")
    assert sentence in page_of(ada, run)
    assert run.api.get(f"runs/{run.id}/report/")["changes"] == []
    assert not ada.get(f"/runs/{run.id}/").context["changing"]
    assert undo_links(ada, run) == []


def test_a_partial_merge_is_not_called_verified_and_its_rest_can_be_reviewed(ws, ada, model):
    model.script(work(*TWO_FILES, check="test -e b.txt"))
    run = ws.start(goal="Go", draft=True).end_review("approve", paths=["a.txt"]).completes()
    report = run.api.get(f"runs/{run.id}/report/")
    assert not report["verified"]
    assert report["decisions"][-1]["card"] == "the review, for a.txt"
    assert "size not measured yet" in text_of(ada, f"/workspaces/{ws.id}/drafts/")
    answer = submit(ada, f"/runs/{run.id}/", "Ask for the review")
    asked = Run(ws.api, ws.api.get(f"runs/{answer.context['run'].pk}/"))
    assert changed(asked.review()) == {"b.txt": "created"}
    assert "started this runbook" not in page_of(ada, asked)
    assert "Ask for the review" not in page_of(ada, run)


def test_the_draft_of_a_failed_run_can_be_discarded_from_its_page(ws, ada):
    run = in_draft(ws, "echo a > a.txt", "exit 1").rests("failed")
    address = f"/drafts/{run.data['draft']}/discard/"
    assert address in page_of(ada, run)
    assert "Review or discard its 1 open draft" in text_of(ada, f"/workspaces/{ws.id}/remove/")
    submit(ada, address, "Discard the draft")
    no_copy_is_left()
    assert "The draft was discarded." in page_of(ada, run)
    assert address not in page_of(ada, run)
    assert "has already ended" in text_of(ada, address)
    assert "no open drafts" in text_of(ada, f"/workspaces/{ws.id}/drafts/")
    assert ada.get("/insights/").context["found"].drafts == {"discarded": 1}


def test_a_viewer_sees_drafts_and_can_change_none(ws, member, client):
    run = in_draft(ws, "echo a > a.txt", "exit 1").rests("failed")
    draft, call = run.data["draft"], run.calls[0]["id"]
    client.force_login(member("vera", "viewer").user)
    assert "Ask for the review" not in text_of(client, f"/workspaces/{ws.id}/drafts/")
    assert "Fork from here" not in page_of(client, run)
    for address in (
        f"/drafts/{draft}/review/",
        f"/drafts/{draft}/discard/",
        f"/calls/{call}/fork/",
        f"/conversations/{run.conversation}/",
    ):
        assert client.post(address, {"text": "Go"}).status_code == 403
    assert Draft.objects.get().is_open


def test_a_fork_shows_the_history_up_to_its_step_and_a_message_starts_it(ws, ada, model):
    model.script(work(*TWO_FILES), work("echo c > c.txt"))
    run = ws.start(goal="Write letters", draft=True, autonomy="full")
    run.review()
    address = f"/calls/{run.calls[0]['id']}/fork/"
    assert address in page_of(ada, run)
    fork_page = open_form(ada, address, "Make the fork").send()["Location"]
    assert "echo a" in text_of(ada, fork_page)
    assert "echo b" not in text_of(ada, fork_page)
    assert fork_page in text_of(ada, f"/workspaces/{ws.id}/drafts/")
    answer = submit(ada, fork_page, "Send", text="Now c")
    first = Run(ws.api, ws.api.get(f"runs/{answer.context['run'].pk}/"))
    assert changed(first.review()) == {"a.txt": "created", "c.txt": "created"}
    assert f'is a fork of <a href="/runs/{run.id}/">' in page_of(ada, first)


def test_the_page_says_so_while_the_copy_is_made(ws, ada, monkeypatch):
    go_on, make = threading.Event(), Copy.make
    monkeypatch.setattr(Copy, "make", lambda copy: go_on.wait(30) and make(copy))
    run = in_draft(ws, "echo a > a.txt")
    until(lambda: "Copying the folder" in page_of(ada, run))
    go_on.set()
    run.review()
    assert "Copying the folder" not in page_of(ada, run)


def test_the_notice_of_an_ended_run_says_where_its_changes_are(ws, monkeypatch):
    notices = []
    monkeypatch.setattr(outbox, "post", lambda *given, **_: notices.append(given[4]))
    in_draft(ws, "echo a > a.txt", "exit 1").rests("failed")
    assert notices[-1].startswith("The changes are in a draft, and not in the folder.")


@pytest.mark.parametrize(("draft", "choice"), [(True, "approve"), (False, "step_by_step")])
def test_a_plans_main_button_keeps_a_draft_to_one_review(ws, ada, draft, choice):
    run = ws.run(sh("touch a.txt"), draft=draft)
    run.card("plan")
    assert f'class="primary" name="choice" value="{choice}"' in page_of(ada, run)
