import re
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from django.conf import settings
from django.urls import reverse
from django.utils import timezone

from runs.models import Approval
from runs.web.times import duration, when
from tests.support.api import step

MOMENT = datetime(2020, 3, 3, 20, 5, tzinfo=UTC)


@pytest.fixture
def card(ws):
    opened = ws.run(step("write_file", path="a.txt", content="a")).card()
    Approval.objects.update(created_at=MOMENT)
    return opened


def test_a_page_writes_times_in_the_readers_zone(card, ada):
    ada.cookies["helix_zone"] = "Asia/Tokyo"
    assert ">4 Mar 2020, 05:05 JST</time>" in ada.get("/inbox/").text


def test_a_missing_or_unknown_zone_means_utc(card, ada):
    assert ">3 Mar 2020, 20:05 UTC</time>" in ada.get("/inbox/").text
    for value in ("", "undefined", "Asia", "Mars/Olympus", "../zone.tab", "x" * 3000):
        ada.cookies["helix_zone"] = value
        assert ">3 Mar 2020, 20:05 UTC</time>" in ada.get("/inbox/").text


def test_the_api_keeps_to_utc_in_a_browser_that_has_a_zone(card, api):
    api.http.cookies["helix_zone"] = "Asia/Tokyo"
    assert api.get(f"approvals/{card['id']}/")["created_at"] == "2020-03-03T20:05:00.000000Z"


def test_a_zone_without_an_abbreviation_is_named_by_its_offset():
    with timezone.override("Asia/Dubai"):
        assert ">4 Mar 2020, 00:05 UTC+04<" in when(MOMENT)


def test_no_template_writes_a_time_of_day_by_itself():
    own_format = re.compile(r"""\|time\b|\|date:["'][^"']*H""")
    templates = Path(settings.TEMPLATES[0]["DIRS"][0]).rglob("*.html")
    assert [path.name for path in templates if own_format.search(path.read_text())] == []


def test_the_days_of_insights_are_the_readers(card, ada):
    evening = timezone.now().replace(hour=20) - timedelta(days=2)
    Approval.objects.update(created_at=evening)
    ada.cookies["helix_zone"] = "Asia/Tokyo"
    waiting = ada.get("/insights/").context["found"].waiting_by_day
    assert [day for day in waiting if waiting[day]] == [evening.date() + timedelta(days=1)]


def test_a_saved_report_writes_times_in_the_readers_zone(ws, ada):
    run = ws.run(step("write_file", path="a.txt", content="a")).approve().completes()
    run.do("undo")
    ada.cookies["helix_zone"] = "Asia/Tokyo"
    assert " JST" in ada.get(reverse("report", args=[run.id])).text


def test_a_length_of_time_has_no_empty_unit():
    assert list(map(duration, (45, 60, 61, 3600, 3660))) == ["45s", "1m", "1m 1s", "1h", "1h 1m"]
