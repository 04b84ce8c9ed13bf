"""Today's code on the data of each release. They are one file so that they share a server."""

import base64
import hashlib
import json
from datetime import UTC, datetime

import pytest
from standardwebhooks import Webhook

from helix_operator import receipts
from tests.released.clients import new_client, submit_form
from tests.released.release import sql
from tests.released.upgrade import differences
from tests.support.api import Run, sh, step
from tests.support.model import done, finish
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("sandbox")


def fire(upgrade, trigger, payload, **options):
    return Run(upgrade.api, upgrade.api.post(f"triggers/{trigger}/", payload, 202, **options))


def sha256(text):
    return hashlib.sha256(text.encode()).hexdigest()


def test_every_table_has_all_of_its_rows(upgrade):
    assert upgrade.rows == upgrade.expected_rows()


def test_every_field_that_the_api_gave_has_the_same_value(upgrade):
    assert differences(upgrade.expected_answers(), upgrade.answers) == []


def test_old_calls_are_replayed_to_the_same_verdicts(upgrade, release):
    released = release.snapshot("replays")
    for replay in released.values():
        for call in replay["calls"]:
            del call["why"]  # this sentence is not stored, but written by the code that replays
    assert differences(released, upgrade.replays) == []


def test_an_old_plan_card_covers_its_calls(upgrade, shop):
    run = upgrade.decide("plan", "approve").completes()
    assert shop.read("planned-1") == "planned-1\n"
    assert shop.read("planned-2") == "planned-2\n"
    assert len(run.cards) == 1


def test_an_old_change_set_is_applied_as_its_card_showed_it(upgrade, shop):
    (shown,) = upgrade.released_card("change set")["changes"]
    upgrade.decide("change set", "approve").completes()
    assert f"+{shop.read('lot')}" in shown["diff"]  # the bytes are random, so nothing ran again


def test_an_old_change_set_with_a_git_commit_is_applied(upgrade):
    assert upgrade.decide("commit", "approve").completes().output == "Second\nFirst\n"


def test_an_old_unrehearsed_command_runs_once_with_its_secret(upgrade, shop):
    upgrade.decide("unrehearsed", "approve").completes()
    assert shop.read("deployed") == f"{sha256(upgrade.facts['secrets']['named'])}  -\n"


def test_a_half_approved_card_needs_exactly_one_other_person(upgrade, shop):
    run = upgrade.decide("half approved", "approve", by="bob", expect=409)
    upgrade.decide("half approved", "approve", by="vera", expect=403)
    assert run.status == "waiting"
    upgrade.decide("half approved", "approve", by="olga").completes()
    assert shop.read("RELEASES") == "v1\nv2\n"


def test_an_old_budget_card_is_extended(upgrade):
    run = upgrade.decide("budget", "extend", budget={"tool_calls": 2}).completes()
    assert run.output == "two\n"


def test_an_old_call_in_doubt_is_settled_and_not_repeated(upgrade):
    assert upgrade.decide("in doubt", "happened").completes().output == "began\n"


def test_a_run_keeps_its_tmp_and_home_unless_it_is_restored(upgrade):
    run = upgrade.decide("scratch", "approve")
    if upgrade.restored:  # a backup does not hold them
        assert "No such file" in run.rests("failed").output
    else:
        assert run.completes().output == "tmp\nhome\n"


def test_an_old_paused_run_asks_again_when_it_is_resumed(upgrade, shop):
    run = upgrade.run("paused")
    run.do("resume")
    run.approve().completes()
    assert shop.read("second-thoughts") == "second-thoughts\n"


def test_a_model_goes_on_from_an_old_call_card_with_its_history(upgrade, shop, scripted):
    scripted.script(done("repair"), finish())
    run = upgrade.decide("model call", "approve").completes()
    assert "round(sum(prices))" in shop.read("total.py")
    assert run.tasks == {"repair": "completed"}
    assert "It should round." in scripted.requests[0].text
    assert "Keep the name of the function." in scripted.requests[0].last  # it was waiting


def test_a_model_gets_the_answer_to_its_old_question_after_its_history(upgrade, scripted):
    scripted.script(finish())
    upgrade.decide("question", "answer", comment="In euros.").completes()
    read, answer = scripted.requests[0].results
    assert "def total(prices)" in read
    assert "In euros." in answer


def test_an_old_stuck_run_goes_on_with_advice(upgrade, scripted):
    scripted.script(finish())
    upgrade.decide("stuck", "answer", comment="It is number five.").completes()
    assert "It is number five." in scripted.requests[0].last


def test_an_old_child_reports_to_its_sleeping_parent(upgrade, scripted):
    scripted.script(finish("The child has read it."), finish())
    parent = upgrade.run("sleeping parent")
    if upgrade.restored:
        parent.do("resume")
    upgrade.decide("waiting child", "answer", comment="Any file.").completes()
    parent.reaches("completed")
    assert "The child has read it." in scripted.requests[-1].last


def test_an_old_capability_card_runs_the_plugin_once(upgrade, shop):
    upgrade.decide("capability", "approve").completes()
    assert shop.read("grown-mail") == "grown\n"


def test_a_plugin_planner_goes_on_with_the_state_that_it_kept(upgrade):
    run = upgrade.decide("planner", "answer", comment="world").completes()
    assert run.data["result"]["summary"] == "Hello, world"


def test_an_outside_agent_gets_the_decision_on_its_old_card(upgrade, shop):
    card = upgrade.released_card("gate call")
    call = {"workspace": shop.id, "thread": "waiting", "call_id": "1"}
    question = {**call, "tool": card["tool"], "args": card["args"]}
    assert upgrade.api.post("gate/", question)["approval"] == card["id"]
    run = upgrade.decide("gate call", "approve")
    assert upgrade.api.post("gate/", {**question, "wait": 20})["decision"] == "allow"
    upgrade.api.post("gate/result/", {**call, "ok": True, "output": "Removed."}, 204)
    assert run.output.startswith("Removed.")


def test_an_old_rollback_is_applied_and_its_receipt_signed_with_the_same_key(upgrade, shop):
    upgrade.decide("rollback", "approve").rests("failed")
    assert shop.read("production") == "live\nback\n"
    (promotion,) = upgrade.api.all(f"runs/{upgrade.run('not held').id}/promotions/")
    document = json.dumps(upgrade.api.get(f"calls/{promotion['call']}/receipt/"))
    receipt = receipts.verify(document, upgrade.facts["receipt_key"])
    assert receipt.outcome.rollback.status == "succeeded"


def test_an_old_run_is_undone(upgrade, shop):
    upgrade.run("undoable").do("undo")
    assert shop.read("README.md") == "# Café\n"
    assert shop.read("old-name.txt") == "This file is moved.\n"
    assert shop.read("obsolete.txt") == "Nobody reads this.\n"
    assert not (shop / "docs").exists()
    assert not (shop / "manual").is_symlink()


def test_an_old_receipt_is_valid_under_the_installations_key(upgrade, release, tmp_path):
    answers = release.snapshot("answers")
    (promotion,) = answers[f"runs/{upgrade.facts['runs']['held']}/promotions/"]["results"]
    file = tmp_path / "receipt.json"
    file.write_text(json.dumps(answers[f"calls/{promotion['call']}/receipt/"]))
    assert "held" in upgrade.server.helix("receipt", "verify", str(file)).stdout


def test_an_old_connection_gives_its_variables(upgrade, shop):
    run = shop.run(sh("printenv WAREHOUSE_PASSWORD | sha256sum", connections=["warehouse"]))
    password = upgrade.facts["secrets"]["connection"]
    assert sha256(f"{password}\n") in run.approve().completes().output


def test_an_old_webhook_is_signed_with_its_old_secret(upgrade):
    run = upgrade.workspace("project").run(step("list_files")).completes()

    def delivery():
        sent = [each for each in upgrade.inbox.requests if each[0]["Host"] == "hooks.invalid"]
        return next((each for each in sent if run.id in each[1].decode()), None)

    headers, body = until(delivery, "the notification")
    notice = Webhook(upgrade.facts["secrets"]["webhook"]).verify(body, headers)
    assert notice["type"] == "run.completed"


def test_old_tokens_keep_their_scopes(upgrade, shop):
    start = {"workspace": shop.id, **upgrade.facts["requests"]["started once"]}
    upgrade.api_of("read").get("runs/?limit=1")
    upgrade.api_of("read").post("runs/", start, 403)
    upgrade.api_of("start").post("runs/", start, 202)
    upgrade.api_of("start").post("tokens/", {}, 403)
    upgrade.api_of("revoked").get("runs/", 401)


def test_an_old_password_signs_in_and_every_old_run_has_its_pages(upgrade):
    with new_client(upgrade.server) as browser:
        password = upgrade.facts["passwords"]["ada"]
        assert submit_form(browser, "/login/", username="ada", password=password).is_redirect
        pages = ["/inbox/", "/admin/", *(f"/runs/{id}/" for id in upgrade.facts["runs"].values())]
        assert [page for page in pages if browser.get(page).status_code != 200] == []


def test_old_rules_still_allow_ask_and_deny(shop):
    assert shop.check("write_file", path="notes/new", content="")["verdict"] == "allow"
    assert shop.check("write_file", "full", path="RELEASES", content="")["verdict"] == "ask"
    assert shop.check("shell", "full", command="git push")["verdict"] == "deny"


def test_an_old_earned_rule_still_spares_a_card(shop):
    run = shop.run(step("write_file", path="unruled", content=""), sh("touch stamps/6"))
    run.approve().completes()
    assert [card["tool"] for card in run.cards if card["kind"] == "call"] == ["write_file"]


def test_an_old_trigger_runs_its_saved_runbook(upgrade, shop):
    fire(upgrade, "note", {"name": "today"}).completes()
    assert shop.read("notes/today") == "noted\n"


def test_an_old_trigger_asks_the_saved_model_with_its_key_and_the_memories(upgrade, scripted):
    scripted.script(finish())
    fire(upgrade, "explain", {}).completes()
    (request,) = scripted.requests
    assert request.headers["Authorization"] == f"Bearer {upgrade.facts['secrets']['model']}"
    assert "Invoices are rounded to whole euros." in request.text


def test_an_old_trigger_starts_its_service(upgrade, shop):
    fire(upgrade, "disk.full", {"name": "photos"}).approve().completes()
    assert shop.read("grown-photos") == "grown\n"


def test_an_old_schedule_fires_when_it_is_due(upgrade, shop):
    due = upgrade.moment(datetime.now(UTC))
    sql(upgrade.server, "UPDATE runs_trigger SET next_at = %s WHERE name = 'nightly'", due)
    until((shop / "notes/nightly").exists, "the scheduled run")
    triggers = {each["name"]: each for each in upgrade.api.all(f"workspaces/{shop.id}/triggers/")}
    assert triggers["nightly"]["next_at"][4:16] == "-01-01T02:00"  # 03:00 in Paris


def test_a_capability_that_succeeded_under_the_release_is_not_repeated(upgrade, shop):
    fire(upgrade, "disk.full", {"name": "logs"}).completes()
    assert shop.read("grown-logs") == "grown\n"


def test_an_old_idempotency_key_gives_the_old_run(upgrade, shop):
    body = {"workspace": shop.id, **upgrade.facts["requests"]["started once"]}
    again = upgrade.api.post("runs/", body, 202, headers={"Idempotency-Key": "started once"})
    assert again["id"] == upgrade.facts["runs"]["started once"]


def test_an_old_idempotency_key_of_a_trigger_gives_the_old_run(upgrade):
    payload = upgrade.facts["requests"]["fired once"]
    again = fire(upgrade, "note", payload, headers={"Idempotency-Key": "fired once"})
    assert again.id == upgrade.facts["runs"]["fired once"]


def test_the_task_that_the_release_left_in_the_queue_does_no_harm(upgrade, shop):
    pickled = upgrade.facts["queued_task"]["payload"].partition(":")[0]
    assert b".drive" in base64.urlsafe_b64decode(f"{pickled}==")
    shop.run(step("list_files")).completes()
    assert upgrade.server.http.get("/healthz").json()["workers"] == 1
    assert sql(upgrade.server, "SELECT func FROM django_q_task WHERE NOT success") == []
    assert "Traceback" not in upgrade.server.log.read_text()


# These come last, so that the audit trail also has the new events that the other tests caused.
def test_the_audit_trail_is_whole(upgrade):
    assert "is whole" in upgrade.server.helix("audit", "verify").stdout


def test_the_audit_export_begins_with_the_old_events(upgrade, release):
    released = release.snapshot("audit")
    assert differences(released, upgrade.audit_trail()[: len(released)]) == []
