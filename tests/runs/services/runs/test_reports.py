"""A report says what is so now: on the page, in the Markdown and through the API."""

import threading

import pytest

from tests.support.api import sh, step
from tests.support.delegation import by_goal, children, delegate
from tests.support.model import finish, use
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox")


def write(name, **fields):
    return step("write_file", path=name, content="one\n", **fields)


def report(run):
    return run.api.get(f"runs/{run.id}/report/")


def changed(run):
    return [file["path"] for file in report(run)["changes"]]


def on_the_page(run, browser):
    return browser.get(f"/runs/{run.id}/").text.partition('<section class="report">')[2]


def test_a_cancelled_run_reports_its_changes_and_decisions(ws, ada):
    run = ws.run(write("made.txt"), write("never.txt")).approve()
    run.card()
    run.api.get(f"runs/{run.id}/report/", 409)
    run.do("cancel")

    assert changed(run) == ["made.txt"]
    assert [made["choice"] for made in report(run)["decisions"]] == ["step_by_step", "approve"]
    assert report(run)["not_verified"] == ["Not done: t2."]
    assert "<code>made.txt</code>" in on_the_page(run, ada)
    markdown = ada.get(f"/runs/{run.id}/report.md").text
    assert "- created `made.txt` (+1 -0)" in markdown
    assert "ada chose `approve`" in markdown


def test_a_failed_run_reports_its_changes_and_its_failed_check(ws):
    run = ws.run(write("made.txt", check="false"), autonomy="full").rests("failed")
    assert changed(run) == ["made.txt"]
    assert report(run)["checks"][0]["exit_code"] == 1
    assert not report(run)["verified"]


def test_undone_changes_leave_the_report_one_undo_at_a_time(ws, ada):
    run = ws.run(write("a"), write("b", check="test -f b"), autonomy="full").completes()
    assert report(run)["verified"]

    run.do("undo", {"call": run.calls[1]["id"]})
    assert changed(run) == ["a"]
    assert [undo["restored"] for undo in report(run)["undos"]] == [["b"]]
    assert not report(run)["verified"]
    assert "partly undone" in on_the_page(run, ada)

    run.do("undo")
    assert changed(run) == []
    markdown = ada.get(f"/runs/{run.id}/report.md").text
    assert "## Changes" not in markdown
    assert "ada undid the changes to `a`" in markdown


def test_a_run_without_a_check_is_not_called_verified(ws):
    assert not report(ws.run(sh("true")).completes())["verified"]


def test_the_next_run_is_told_what_still_stands_of_an_earlier_one(ws, model):
    first = ws.run(write("kept.txt"), write("undone.txt"), autonomy="full").completes()
    first.do("undo", {"call": first.calls[1]["id"]})
    model.script(finish())
    first.say("Go on").completes()
    assert "It changed: kept.txt\\n" in model.requests[0].text


@pytest.fixture
def priced(ws, model, settings):
    ws.api.post(f"workspaces/{ws.id}/agents/", {"name": "aide"}, 201)
    settings.HELIX_MODEL_INPUT_PRICE = settings.HELIX_MODEL_OUTPUT_PRICE = 100
    return model


def test_a_runs_cost_counts_each_descendant_once_from_start_to_end(ws, priced, ada):
    by_goal(
        priced,
        lead=[delegate(("aide", "mid")), finish()],
        mid=[delegate(("aide", "leaf")), finish()],
        leaf=[use("helix_ask", question="Which?"), finish()],
    )
    run = ws.start(goal="lead").reaches("sleeping")
    mid = children(run)[0].reaches("sleeping")
    leaf = children(mid)[0].rests("waiting")
    spent = sum(each.data["usage"]["cost_usd"] for each in (run, mid, leaf))

    assert run.data["total_usage"]["cost_usd"] == pytest.approx(spent)
    assert ws.api.all("runs/")[-1]["total_usage"]["turns"] == 3
    assert ada.get("/insights/").context["cost"].total == f"${spent:.2f}"
    assert f"${spent:.2f} / $10.00" in ada.get(f"/runs/{run.id}/").text
    assert f">${spent:.2f}<" in ada.get("/runs/").text

    leaf.choose("answer", "question", comment="That one")
    assert report(run.reaches("completed"))["usage"]["turns"] == 6


def test_a_cancelled_run_pays_for_a_child_that_stops_after_it(ws, priced):
    asked, released = threading.Event(), threading.Event()

    def slowly(_):
        asked.set()
        released.wait(20)
        return finish()

    by_goal(priced, lead=[delegate(("aide", "job"))], job=[use("list_files"), slowly])
    run = ws.start(goal="lead")
    until(asked.is_set, "the child's second request")
    run.do("cancel")
    (child,) = children(run)
    child.reaches("cancelled")
    released.set()
    assert report(run)["usage"]["turns"] == 1 + child.data["usage"]["turns"]
