"""The shipped release runbook, down each of its paths."""

import json
import re
import shutil
import sys
from datetime import timedelta

import jsonschema
import pytest
from click.testing import CliRunner
from django.db.models import F
from django.utils import timezone

from helix_operator import receipts
from helixsite.cli import main
from runs.data import storage
from runs.models import Call, Delivery
from runs.models import Run as Row
from tests.support import programs
from tests.support.api import Run
from tests.support.paths import ROOT
from tests.support.server import free_port
from tests.support.waiting import until

EXAMPLE = ROOT / "example/release"


class Release:
    def __init__(self, ws, url, second):
        self.ws, self.url, self.second = ws, url, second

    def start(self, after=0):
        """Up to the card for production."""
        return self.begin(after).card()

    def begin(self, after):
        text = re.sub(
            r"after_seconds: \d+", f"after_seconds: {after}", (EXAMPLE / "release.yaml").read_text()
        )
        self.run = self.ws.start(runbook=text, inputs={"host": self.url}).choose("approve", "plan")
        return self.run

    def approve(self):
        return self.run.approve().seen_by(self.second).approve()

    def workers(self, stage="production"):
        return programs.get(f"{self.url}/{stage}").json()["workers"]

    @property
    def tests_run(self):
        return [
            (c["kind"], c["status"]) for c in self.run.calls if "unittest" in c["args"]["command"]
        ]

    @property
    def promotions(self):
        return self.ws.api.all(f"runs/{self.run.id}/promotions/")

    def watcher(self, index):
        return Run(self.ws.api, self.ws.api.get(f"runs/{self.promotions[index]['watcher']}/"))

    def receipt(self, index):
        return self.ws.api.get(f"calls/{self.promotions[index]['call']}/receipt/")


@pytest.fixture
def release(ws, member, sandbox):
    shutil.copytree(EXAMPLE / "project", ws.root, dirs_exist_ok=True)
    port = free_port()
    with programs.daemon(
        [sys.executable, EXAMPLE / "host.py", str(port)], programs.listening(port)
    ):
        yield Release(ws, f"http://127.0.0.1:{port}", member("bob"))


def test_fresh_evidence_is_shown_and_the_outcome_holds(release, ada):
    card = release.start()
    (proof,) = card["detail"]["promotion"]["evidence"]
    assert (proof["call"], proof["source"]) == (release.run.calls[0]["id"], "observed")
    page = ada.get(f"/cards/{card['id']}/").text
    assert re.search(r"Passed on <time .*</time>, with the files as they are now", page)
    release.approve().completes()
    until(lambda: release.run.data["outcome"] == "held")
    assert (release.workers(), release.tests_run) == (4, [("tool", "succeeded")])
    assert [len(release.watcher(n).completes().cards) for n in (0, 1)] == [0, 0]
    assert "outcome held" in ada.get(f"/runs/{release.run.id}/").text


def test_a_missing_second_approver_holds_it_back(release):
    card = release.start()
    assert release.run.decide(card, "approve")["status"] == "pending"
    release.run.decide(card, "approve", 409)
    assert (release.run.status, release.workers()) == ("waiting", 1)


def test_a_file_changed_after_the_tests_has_them_run_again(release):
    release.start()
    release.ws.write("notes.txt", "no command names this\n")
    release.approve().card()
    assert [card["status"] for card in release.run.cards[-2:]] == ["stale", "pending"]
    assert (release.tests_run[1:], release.workers()) == ([("evidence", "succeeded")], 1)
    release.approve().completes()
    assert release.workers() == 4


def test_evidence_that_fails_blocks_the_promotion(release):
    release.start()
    release.ws.write("app.json", '{"workers": 0}')
    run = release.approve().rests("failed")
    assert "Blocked: there is no fresh evidence 'test'" in run.data["result"]["summary"]
    assert (release.tests_run[1:], release.workers()) == ([("evidence", "failed")], 1)


def test_expired_evidence_is_renewed_at_the_moment_of_execution(release):
    release.start()
    Call.objects.update(checked_at=F("checked_at") - timedelta(seconds=1801))
    assert len(release.approve().completes().cards) == 2
    renewed = next(call for call in release.run.calls if call["kind"] == "evidence")
    assert [proof["call"] for proof in release.receipt(1)["receipt"]["evidence"]] == [renewed["id"]]


def test_a_pending_outcome_outlives_its_worker(release, driver, start_driver):
    release.start(after=3600)
    release.approve().completes()
    for index in (0, 1):
        release.watcher(index).reaches("sleeping")
    driver.stop()
    assert release.run.data["outcome"] == "pending"
    Call.objects.exclude(not_before=None).update(not_before=timezone.now())  # the hour is over
    Row.objects.exclude(wake_at=None).update(wake_at=timezone.now())
    start_driver()
    until(lambda: release.run.data["outcome"] == "held")


def test_a_cancelled_watcher_leaves_the_outcome_unknown(release):
    release.start(after=3600)
    release.watcher(0).reaches("sleeping").do("cancel")
    assert release.receipt(0)["receipt"]["outcome"]["status"] == "unknown"


def test_a_failed_outcome_alerts_suspends_and_proposes_the_rollback(release, ada):
    ws = release.ws
    deploy = f"curl -fsS --data-binary @app.json {release.url}/staging"
    rule = ws.rule("allow", prefix=deploy, risk="external", earned=True)
    ws.write("app.json", '{"workers": 64}')
    ws.api.post(
        f"workspaces/{ws.id}/receivers/", {"channel": "webhook", "address": release.url}, 201
    )
    release.begin(0).rests("failed")
    watcher = release.watcher(0)
    card = watcher.card()
    told = set(Delivery.objects.values_list("notice__type", flat=True))
    assert {"outcome.failed", "rule.suspended"} <= told
    assert release.run.calls[2]["decided_by"] == f"rule {rule['id']}"
    assert (card["args"]["command"].endswith("/staging/rollback"), release.workers("staging")) == (
        True,
        64,
    )
    page = ada.get("/inbox/").text
    assert ("alert-outcome" in page, "A rule of yours" in page) == (True, True)
    assert ws.check("shell", command=deploy, network=True)["verdict"] == "ask"
    watcher.approve().rests("failed")
    outcome = release.receipt(0)["receipt"]["outcome"]
    assert (outcome["status"], outcome["rollback"]["status"]) == ("failed", "succeeded")
    assert (release.workers("staging"), release.run.data["outcome"]) == (1, "failed")
    assert "alert-outcome" not in ada.get("/inbox/").text


def test_a_receipt_is_verified_offline(release, tmp_path):
    def helix(*arguments, document=None, home=tmp_path / "nothing"):
        given = {"input": document, "env": {"HELIX_HOME": str(home)}}
        done = CliRunner().invoke(main, ["receipt", *arguments], **given)
        return done.exit_code, done.output

    release.start()
    release.approve().completes()
    release.watcher(1).completes()
    signed, key = release.receipt(1), helix("key", home=storage.home())[1]
    published = json.loads((ROOT / "docs/receipt.schema.json").read_text())
    assert published == json.loads(helix("schema")[1])
    jsonschema.validate(signed, published)
    text = json.dumps(signed, sort_keys=True)  # any spelling of it will do
    code, said = helix("verify", "-", "--key", key, document=text)
    assert (code, said.splitlines()[2:]) == (
        0,
        ["Authority: ada, bob", "Evidence: test (observed)", "Outcome: held"],
    )
    forgeries = {
        text.replace('"bob"', '"eve"'): "changed after",
        text.replace('"status": "held"', '"status": "failed", "status": "held"'): "twice",
        json.dumps({**signed, "note": "trust me"}): "does not cover",
        receipts.sign(receipts.Receipt(**signed["receipt"]), receipts.key_from("x")): "another key",
        "[]": "not a receipt",
    }
    for forged, why in forgeries.items():
        code, said = helix("verify", "-", "--key", key, document=forged)
        assert (code, why in said) == (1, True)
    assert "Give --key" in helix("verify", "-", document=text)[1]


def test_a_later_release_takes_over_the_check_of_an_earlier_one(release):
    release.start(after=3600)
    first, earlier = release.run, release.watcher(0)
    release.start(after=3600)
    earlier.reaches("cancelled")
    assert (first.data["outcome"], release.run.data["outcome"]) == ("unknown", "pending")
