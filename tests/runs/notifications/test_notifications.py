import json
import threading
from email import message_from_bytes, policy

import pytest
from aiosmtpd.controller import Controller
from standardwebhooks import Webhook, WebhookVerificationError

from runs.models import Delivery, Receiver
from runs.notifications import sender
from tests.support.api import runbook, step
from tests.support.http import Inbox
from tests.support.server import free_port
from tests.support.waiting import until

WRITE = step("write_file", path="a", content="a")


@pytest.fixture
def post(transactional_db):
    working = sender.Sender()
    thread = threading.Thread(target=working.run, daemon=True)
    thread.start()
    yield
    working.stop()
    thread.join(30)
    until(lambda: not working.busy)


@pytest.fixture
def inbox(post):
    with Inbox().running() as running:
        yield running


def subscribe(ws, channel, address, expect=201, **fields):
    body = {"channel": channel, "address": address, **fields}
    return ws.api.post(f"workspaces/{ws.id}/receivers/", body, expect)


def test_a_webhook_is_signed_and_its_link_only_opens_the_card(ws, inbox, ada):
    secret = subscribe(ws, "webhook", f"{inbox.url}/hush")["secret"]
    run = ws.run(WRITE)
    card = run.card()
    headers, body = inbox.received(2)[1]
    message = Webhook(secret).verify(body, headers)
    assert (message["type"], message["data"]["approval"]) == ("approval.opened", card["id"])
    with pytest.raises(WebhookVerificationError):
        Webhook(secret).verify(body + b" ", headers)
    assert ada.get(message["data"]["url"]).status_code == 200
    assert run.card() == card

    run.approve()
    assert json.loads(inbox.received(3)[2][1])["type"] == "run.completed"
    stored = str(list(Receiver.objects.values())) + str(
        ws.api.all(f"workspaces/{ws.id}/receivers/")
    )
    assert ("hush" in stored, secret in stored) == (False, False)


def test_a_title_stays_text_in_slack(ws, inbox):
    subscribe(ws, "slack", inbox.url, topics=["ended"])
    ws.start(runbook=runbook(step("list_files"), name="<!channel> @here <http://x|y>"))
    text = json.loads(inbox.received(1)[0][1])["text"]
    assert text.startswith("Completed: &lt;!channel&gt; @\u200bhere &lt;http://x|y&gt;")


def test_a_failure_is_tried_again_under_the_same_id_and_then_given_up(ws, inbox, ada, monkeypatch):
    monkeypatch.setattr(sender, "RETRY_SECONDS", (0.01, 0.01))
    inbox.status = 503
    receiver = subscribe(ws, "webhook", inbox.url)
    ws.run(step("list_files"))
    until(lambda: Delivery.objects.filter(due_at=None).exists())
    assert len({headers["webhook-id"] for headers, _ in inbox.requests}) == 1
    assert len(inbox.requests) == 3
    assert (
        "1 not delivered. It answered 503." in ada.get(f"/workspaces/{ws.id}/notifications/").text
    )
    inbox.status = 200
    ada.post(f"/receivers/{receiver['id']}/")
    until(lambda: not Delivery.objects.exists())


def test_a_receiver_that_hangs_holds_up_no_run_and_no_other_receiver(ws, inbox):
    with Inbox().running() as hanging:
        hanging.open.clear()
        subscribe(ws, "slack", hanging.url)
        subscribe(ws, "slack", inbox.url)
        ws.run(WRITE).approve().completes()
        inbox.received(3)
        assert len(hanging.received(1)) == 1


def test_mail_goes_to_a_member_for_as_long_as_they_are_one(ws, post, member, settings):
    mails = []

    class Keep:
        async def handle_DATA(self, server, session, envelope):
            mails.append(message_from_bytes(envelope.content, policy=policy.default))
            return "250 OK"

    bobs = ws.seen_by(member("bob"))
    assert "HELIX_EMAIL_URL" in subscribe(bobs, "email", "bob@example.com", 400)["detail"]
    settings.EMAIL_BACKEND = "django.core.mail.backends.smtp.EmailBackend"
    settings.EMAIL_HOST, settings.EMAIL_PORT, settings.HELIX_EMAIL_URL = (
        "127.0.0.1",
        free_port(),
        "set",
    )
    server = Controller(Keep(), hostname="127.0.0.1", port=settings.EMAIL_PORT, ready_timeout=60)
    server.start()
    try:
        subscribe(bobs, "email", "bob@example.com")
        run = ws.start(runbook=runbook(step("list_files"), name="Café\nBcc: eve@example.com"))
        (mail,) = until(lambda: mails)
        until(lambda: not Delivery.objects.exists())
    finally:
        server.stop()
    assert (mail["Subject"].strip(), mail["Bcc"]) == (
        "Completed: Café Bcc: eve@example.com (project)",
        None,
    )
    assert f"/runs/{run.id}/" in mail.get_content()
    ws.api.delete(f"workspaces/{ws.id}/members/bob/")
    assert not Receiver.objects.exists()


@pytest.fixture
def bobs_mail(idle_ws, api_for, settings, mailoutbox):
    """The mail of an admin who is no member of the workspace."""
    settings.HELIX_EMAIL_URL = "set"
    subscribe(idle_ws.seen_by(api_for("bob", admin=True)), "email", "bob@example.com")
    return mailoutbox


@pytest.mark.parametrize("loss", ["demote", "disable"])
def test_no_notice_is_written_for_someone_who_lost_access(ws, bobs_mail, ada, loss):
    ada.post(f"/people/bob/{loss}/")
    ws.run(step("list_files")).completes()
    assert not Delivery.objects.exists()


@pytest.mark.parametrize("loss", ["demote", "disable"])
def test_a_queued_notice_is_dropped_once_access_is_lost(ws, bobs_mail, ada, loss, request):
    ws.run(step("list_files")).completes()
    assert Delivery.objects.exists()
    ada.post(f"/people/bob/{loss}/")
    request.getfixturevalue("post")
    until(lambda: not Delivery.objects.exists())
    assert bobs_mail == []


def test_a_former_admin_who_is_a_member_still_gets_mail(ws, bobs_mail, ada, member, post):
    member("bob", "viewer")
    ada.post("/people/bob/demote/")
    ws.run(step("list_files")).completes()
    assert until(lambda: bobs_mail)[0].to == ["bob@example.com"]


@pytest.mark.parametrize("channel", ["slack", "webhook"])
@pytest.mark.parametrize("maker_recorded", [True, False])
def test_a_webhook_stops_visibly_when_its_maker_loses_access(
    ws, api_for, ada, channel, maker_recorded
):
    bobs = subscribe(ws.seen_by(api_for("bob", admin=True)), channel, "http://127.0.0.1:9/bob")
    shared = subscribe(ws, channel, "http://127.0.0.1:9/shared")
    if not maker_recorded:
        Receiver.objects.update(user=None)
    ada.post("/people/bob/demote/")
    ws.run(step("list_files")).completes()
    assert ada.post(f"/receivers/{bobs['id']}/").status_code == 409
    assert [delivery.receiver_id for delivery in Delivery.objects.all()] == [shared["id"]]
    assert "Stopped: bob" in ada.get(f"/workspaces/{ws.id}/notifications/").text
    listed = ws.api.all(f"workspaces/{ws.id}/receivers/")
    assert [receiver["id"] for receiver in listed if receiver["stopped"]] == [bobs["id"]]
