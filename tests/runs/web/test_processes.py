"""What a run's page and its cards say about background processes."""

from datetime import timedelta

import pytest

from runs.models import Process
from tests.support.api import sh
from tests.support.drafts import in_draft
from tests.support.forms import open_form
from tests.support.pages import words_of
from tests.support.previews import process_row

pytestmark = pytest.mark.usefixtures("sandbox")


@pytest.fixture
def run(ws):
    return in_draft(ws, "echo a > a", "exit 1").rests("failed")


def page(client, run):
    return words_of(client.get(f"/runs/{run.id}/").text)


def test_a_viewer_sees_a_process_and_cannot_stop_it(run, client, member):
    process = process_row(run.calls[0]["id"], ports=[8123])
    client.force_login(member("vera", "viewer").user)
    assert "Open the preview of port 8123" in page(client, run)
    assert "Stop web" not in page(client, run)
    assert client.post(f"/runs/{run.id}/processes/{process.pk}/stop/").status_code == 403


def test_an_old_tab_does_not_stop_a_later_process_of_the_same_name(run, ada):
    process_row(run.calls[0]["id"])
    old_tab = open_form(ada, f"/runs/{run.id}/", "Stop")
    Process.objects.update(status="exited", exit_code=3)
    later = process_row(run.calls[1]["id"])
    assert "web has exited with code 3." in ada.get(old_tab.send()["Location"]).text
    assert Process.objects.get(pk=later.pk).reason == ""


def test_a_process_is_shown_as_lost_even_with_no_worker_to_mark_it(run, ada):
    process_row(run.calls[0]["id"], lease=timedelta(0), ports=[8123])
    assert "web was lost" in page(ada, run)
    assert "Open the preview" not in page(ada, run)


def test_without_a_domain_the_page_says_what_a_preview_needs(run, ada, settings):
    process_row(run.calls[0]["id"], ports=[8123])
    settings.HELIX_URL = "http://helix.example.test"
    assert "has to set HELIX_PREVIEW_DOMAIN" in page(ada, run)


def test_cards_say_that_a_process_outlives_its_call_and_name_those_that_run(ws, keeper, site):
    serve = sh("python3 -m http.server 8123", background="web", hosts=[site.host])
    run = ws.run(serve, sh("true", hosts=[site.host]), draft=True, autonomy="full")
    assert "It outlives this call" in " ".join(run.card()["reasons"])
    assert "can change the draft meanwhile: web." in " ".join(run.approve().card()["reasons"])
