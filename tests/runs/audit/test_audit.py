import csv
import io
import json

import pytest
from django.contrib.auth.models import User
from django.db import connection
from django.utils import timezone

from runs.audit import ledger
from runs.data import storage
from runs.models import Approval, Event
from runs.services.system import audit
from tests.support.api import runbook, step


@pytest.fixture
def run(idle_ws, start_driver, member):
    driver = start_driver()
    idle_ws.run(step("list_files")).completes()
    run = idle_ws.start(runbook=runbook(step("write_file", path="a", content="needle é\n")))
    run.seen_by(member("bob")).choose("approve", comment="Fine " * 1000)
    run.completes()
    driver.stop()
    return run


def tamper(run, statements):
    with connection.constraint_checks_disabled(), connection.cursor() as cursor:
        if connection.vendor == "postgresql":  # for as long as this connection lasts
            cursor.execute("SET session_replication_role = replica")
        for statement in statements.split(";"):
            cursor.execute(statement.replace("RUN", f"'{run.id}'"))
    connection.close()


OWN = "run_id = RUN"
WHOLE_RUN = (
    "DELETE FROM runs_decision; DELETE FROM runs_observation;"
    "UPDATE runs_call SET consent_id = NULL;"
    + ";".join(
        f"DELETE FROM runs_{name} WHERE {OWN}"
        for name in ("event", "approval", "call", "task", "pathmark")
    )
)


@pytest.mark.parametrize(
    ("statements", "found"),
    [
        (
            f"UPDATE runs_event SET actor = 'eve' WHERE {OWN} AND seq = 3",
            "Event 3 of run .* edited",
        ),
        (
            f"UPDATE runs_event SET data = '{{}}' WHERE {OWN} AND seq = 1",
            "Event 1 of run .* edited",
        ),
        (f"UPDATE runs_event SET at = '2020-01-01 00:00:00' WHERE {OWN} AND seq = 2", "Event 2"),
        ("UPDATE runs_event SET choice = NULL WHERE choice = 'approve'", "edited"),
        (f"DELETE FROM runs_event WHERE {OWN} AND seq = 4", "Event 4 of run .* removed"),
        (
            f"UPDATE runs_event SET seq = seq + 1000 WHERE {OWN} AND seq IN (4, 5);"
            f"UPDATE runs_event SET seq = 1009 - seq WHERE {OWN} AND seq > 1000",
            "Event 4 of run .* moved",
        ),
        (f"DELETE FROM runs_event WHERE {OWN} AND seq > 6", "cut off after event 6"),
        (
            f"DELETE FROM runs_event WHERE {OWN} AND seq > 6; UPDATE runs_run SET seq = 6,"
            f" head = (SELECT mac FROM runs_event WHERE {OWN} AND seq = 6) WHERE id = RUN",
            "cut off after event 6",
        ),
        (
            f"DELETE FROM runs_event WHERE {OWN} AND seq > 2;"
            "UPDATE runs_run SET seq = 1.5 WHERE id = RUN",
            "cut off",
        ),
        ("UPDATE runs_run SET started_by = 'bob'", "Run .* disagrees"),
        (
            "UPDATE runs_decision SET user_id = (SELECT min(id) FROM auth_user)",
            "Decision .* disagrees",
        ),
        (WHOLE_RUN, "All events of run"),
        (f"{WHOLE_RUN}; DELETE FROM runs_run WHERE id = RUN", "Run .* was removed"),
        ("DELETE FROM runs_event WHERE type = 'member.set'", "of the ledger was"),
        ("DELETE FROM runs_event WHERE run_id IS NULL; DELETE FROM runs_ledger", "has lost entry"),
        ("UPDATE runs_decision SET actor = 'ada' WHERE actor = 'bob'", "Decision .* disagrees"),
        ("UPDATE runs_decision SET choice = 'reject'", "Decision .* disagrees"),
        ("UPDATE runs_decision SET comment = comment || '!'", "Decision .* disagrees"),
        ("DELETE FROM runs_decision WHERE actor = 'bob'", "decision of event .* removed"),
        ("UPDATE runs_approval SET args = '{}' WHERE kind = 'call'", "Card .* disagrees"),
    ],
)
def test_verify_names_the_first_break(run, statements, found):
    assert audit.verify() == Event.objects.count()
    tamper(run, statements)
    with pytest.raises(audit.Break, match=found):
        audit.verify()


def test_verify_needs_the_key_and_notices_another_diff(run, settings):
    path = storage.blobs().path(Approval.objects.get(kind="call").preview)
    original = path.read_bytes()
    path.write_bytes(original.replace(b"needle", b"noodle"))
    with pytest.raises(audit.Break, match="The diff that card"):
        audit.verify()
    path.write_bytes(original)
    settings.HELIX_AUDIT_KEY = "another key"
    with pytest.raises(audit.Break, match="Event 1 of the ledger"):
        audit.verify()


def test_working_on_after_a_rollback_does_not_hide_it(run, idle_ws):
    tamper(run, "DELETE FROM runs_event WHERE run_id IS NULL; DELETE FROM runs_ledger")
    for turns in range(6, 8 + ledger.anchor()[0]):
        idle_ws.set(stuck_turns=turns)
    with pytest.raises(audit.Break, match="has lost entry"):
        audit.verify()


def test_a_change_stands_when_the_anchor_cannot_be_moved(idle_ws, caplog):
    before, _ = ledger.anchor()
    ledger.anchor_path().unlink()
    ledger.anchor_path().mkdir()
    idle_ws.set(stuck_turns=6)
    assert "Is a directory" in caplog.text
    ledger.anchor_path().rmdir()
    idle_ws.set(stuck_turns=7)
    assert ledger.anchor()[0] == before + 2
    assert audit.verify()


def test_history_outlives_its_users(run, ada):
    User.objects.get(username="bob").delete()
    assert audit.verify()
    story = ada.get(f"/admin/runs/run/{run.id}/story/").text
    assert "<b>bob</b> chose <b>approve</b>" in story
    assert '<span class="sign">+</span><code>needle é</code>' in story


def listed(ada, **filters):
    return list(ada.get("/admin/runs/event/", filters).context["cl"].result_list)


def test_the_list_filters(run, ada, idle_ws):
    (decision,) = listed(ada, actor="bob", choice="approve", tool="write_file", risk="write")
    assert decision.type == "approval.decided"
    today = timezone.now().date().isoformat()
    assert decision in listed(ada, workspace=idle_ws.id, **{"from": "2020-01-01", "to": today})
    assert {event.run_id for event in listed(ada, q=run.id)} == {run.id}
    assert (
        listed(ada, to="2020-01-01")
        == listed(ada, actor="nobody")
        == listed(ada, workspace="x")
        == []
    )
    assert ada.get("/admin/runs/event/", {"to": "soon"}).status_code == 302


def test_changes_to_authority_are_recorded(idle_ws, ada, member):
    member("bob")
    idle_ws.set(grants=["shell"])
    idle_ws.api.delete(f"rules/{idle_ws.rule('deny', prefix='git push')['id']}/")
    conversation = idle_ws.api.post("conversations/", {"workspace": idle_ws.id}, 201)
    idle_ws.api.patch(f"conversations/{conversation['id']}/", {"autonomy": "full"})
    idle_ws.api.delete(f"tokens/{idle_ws.api.post('tokens/', {}, 201)['id']}/")
    idle_ws.api.delete(f"workspaces/{idle_ws.id}/members/bob/")
    entries = {event.type: event.data for event in listed(ada, trail="settings", actor="ada")}
    assert list(entries)[::-1] == [
        *("workspace.created", "member.set", "workspace.changed", "rule.added", "rule.removed"),
        *("conversation.changed", "token.created", "token.revoked", "member.removed"),
    ]
    changed = entries["workspace.changed"]
    assert (changed["now"], "wait" in changed["was"]["grants"]) == ({"grants": ["shell"]}, True)


def export(ada, file_format, **filters):
    answer = ada.get(f"/admin/runs/event/export.{file_format}", filters)
    return b"".join(answer.streaming_content).decode("utf-8-sig")


def test_an_export_has_what_the_filters_match(run, ada):
    lines = [json.loads(line) for line in export(ada, "jsonl", q=run.id).splitlines()]
    assert [{key: line[key] for key in run.events[0]} for line in lines] == run.events
    assert Event.objects.get(type="audit.exported").actor == "ada"


def test_no_cell_of_the_csv_is_a_formula(idle_ws, ada, api_for):
    names = ["+1", "-1", "@SUM"]
    for name in names:
        api_for(name)
    rows = list(csv.DictReader(io.StringIO(export(ada, "csv"))))
    assert [row["actor"] for row in rows if row["actor"][1:] in names] == ["'+1", "'-1", "'@SUM"]
    assert not [cell for row in rows for cell in row.values() if cell.startswith(tuple("=+-@"))]
