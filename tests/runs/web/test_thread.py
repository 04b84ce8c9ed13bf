"""A conversation as one page, without scripts."""

from django.db import connection
from django.test.utils import CaptureQueriesContext

from runs.models import Run
from runs.web.overview import as_rows
from tests.support.forms import open_form
from tests.support.model import finish, plan, use
from tests.support.pages import link, words_of


def follow_up(run, times=1):
    """Each run is cancelled before a driver takes it. Returns the last."""
    for _ in range(times):
        run.do("cancel")
        run = run.say("Go on")
    return run


def test_each_run_shows_the_others_without_their_steps(ws, ada, model):
    model.script(use("list_files"), finish("It is empty."), finish("Because I looked."))
    first = ws.start(goal="What is here?").completes()
    second = first.say("How do you know?").completes()
    page = ada.get(f"/runs/{second.id}/").text
    thread = words_of(page.partition('id="earlier"')[2])
    said = ["What is here?", "It is empty.", "How do you know?", "Because I looked."]
    assert sorted(said, key=thread.index) == said
    assert "list_files" not in thread
    assert "list_files" in ada.get(link(page, "Show this run's steps")).text
    older = ada.get(f"/runs/{first.id}/").text
    assert "Because I looked." in older
    assert link(older, "Go to the latest run") == f"/runs/{second.id}/"


def test_a_longer_conversation_makes_its_page_no_dearer(idle_ws, ada, model):
    run = idle_ws.start(goal="Begin")
    first_page = f"/runs/{run.id}/"
    ada.get(first_page)  # it fills the caches
    costs = []
    for _ in range(2):
        last_not_shown = follow_up(run)
        run = follow_up(last_not_shown, 11)
        with CaptureQueriesContext(connection) as queries:
            page = ada.get(f"/runs/{run.id}/").text
        costs.append((len(queries), page.count('class="other"')))
    assert costs[0] == costs[1]
    assert link(page, "Earlier in this conversation") == f"/runs/{last_not_shown.id}/"
    assert link(ada.get(first_page).text, "Go to its latest run") == f"/runs/{run.id}/"


def test_the_recent_list_and_the_sidebar_have_a_conversation_once(idle_ws, ada, model):
    first = idle_ws.start(goal="Begin")
    last = follow_up(first, 2)
    page = ada.get(f"/workspaces/{idle_ws.id}/").text
    assert first.id not in page
    assert link(page, "Begin") == f"/runs/{last.id}/"


def test_a_message_revises_the_card_that_was_shown_and_no_other(ws, ada, model):
    model.script(plan("a"), *(use("write_file", path=name, content="x") for name in "ab"))
    run = ws.start(goal="Write")
    run.card()
    here, old_tab = (open_form(ada, f"/runs/{run.id}/", "Reject the card and") for _ in range(2))
    here.send({"text": "Call it b"})
    assert run.card()["args"]["path"] == "b"
    assert "Call it b" in model.requests[-1].last

    refused = old_tab.send({"text": "Call it c"})
    assert refused.status_code == 409
    assert "no longer open" in refused.text
    assert "Call it c" in refused.text
    assert run.card()["args"]["path"] == "b"


def test_a_list_shows_endings_without_a_query_for_each(idle_ws, model, django_assert_num_queries):
    follow_up(idle_ws.start(goal="Begin"))
    Run.objects.update(status="failed", result={"ending": "blocked"})
    Run.objects.filter(goal="Begin").update(result={"ending": None})
    rows = as_rows(Run.objects.order_by("created_at"), 0, 10)
    with django_assert_num_queries(0):
        assert [row.shown_status for row in rows] == ["failed", "blocked"]
