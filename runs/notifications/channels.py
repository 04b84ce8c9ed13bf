"""Sending one notice: by e-mail, to a Slack-compatible webhook, or as a Standard Webhook."""

import base64
import hmac
import html
import json
import secrets
import smtplib
import time
from contextlib import closing
from email.utils import parseaddr

import httpx
from django.conf import settings
from django.core.mail import EmailMessage, get_connection

from runs.data import vault
from runs.models import Channel, Delivery
from runs.notifications.outbox import Notice
from tools.core.text import shorten

_SECRET_PREFIX = "whsec_"
_TIMEOUT = 10


class Undelivered(Exception):
    """A notice could not be sent. The message omits the address, which may be a secret."""


def new_secret() -> str:
    return _SECRET_PREFIX + base64.b64encode(secrets.token_bytes(32)).decode()


def send(delivery: Delivery) -> None:
    receiver, notice = delivery.receiver, Notice(**delivery.notice)
    if not (address := vault.unseal(receiver.sealed_address)):
        raise Undelivered("Its address was stored under another secret key. Add it again.")
    match receiver.channel:
        case Channel.EMAIL:
            _mail(address, notice, delivery.pk)
        case Channel.SLACK:
            _post(address, json.dumps(_for_slack(notice)), {})
        case Channel.WEBHOOK:
            data = {**notice.data, **notice.model_dump(include={"headline", "detail", "url"})}
            body = json.dumps({"type": notice.type, "timestamp": notice.timestamp, "data": data})
            _post(address, body, _signed(delivery.pk, body, vault.unseal(receiver.sealed_secret)))


def _mail(address: str, notice: Notice, message_id: str) -> None:
    body = f"{notice.url}\n\n{notice.detail}\n"
    # A retry keeps its id, so a mailbox can drop duplicates.
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2]
    headers = {"Auto-Submitted": "auto-generated", "Message-ID": f"<{message_id}@{domain}>"}
    mail = EmailMessage(shorten(notice.headline, 200), body, to=[address], headers=headers)
    if not (settings.EMAIL_HOST_USER + settings.EMAIL_HOST_PASSWORD).isascii():
        raise Undelivered(
            "Helix can sign in to a mail server only with an ASCII name and password."
        )
    try:
        # Django leaves the connection open if STARTTLS or the login fails.
        with closing(get_connection()) as connection:
            connection.send_messages([mail])
    except smtplib.SMTPAuthenticationError as error:
        raise Undelivered(
            f"The mail server refused the login ({error.smtp_code}). Check HELIX_EMAIL_URL."
        ) from None
    except (OSError, ValueError) as error:  # smtplib's errors are OSErrors
        raise Undelivered(f"The mail server did not take it: {shorten(str(error), 200)}") from None


def _for_slack(notice: Notice) -> dict[str, object]:
    """Escape links and mentions. They start with `<` in Slack, and also with `@` in Mattermost."""
    text = html.escape(f"{notice.headline}\n{notice.detail}".strip(), quote=False)
    text = text.replace("@", "@\u200b").replace("](", "]\u200b(")
    return {"text": f"{text}\n<{notice.url}>", "mrkdwn": False, "unfurl_links": False}


def _signed(message_id: str, body: str, secret: str) -> dict[str, str]:
    """Return the signature headers. A retry keeps its id, so a receiver can drop duplicates."""
    key = base64.b64decode(secret.removeprefix(_SECRET_PREFIX))
    now = str(int(time.time()))
    signature = hmac.digest(key, f"{message_id}.{now}.{body}".encode(), "sha256")
    return {
        "webhook-id": message_id,
        "webhook-timestamp": now,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


def _post(url: str, body: str, headers: dict[str, str]) -> None:
    headers = {"Content-Type": "application/json", **headers}
    try:
        # As a stream, so that the answer's body is never read.
        with httpx.stream("POST", url, content=body, headers=headers, timeout=_TIMEOUT) as answer:
            if not answer.is_success:
                raise Undelivered(f"It answered {answer.status_code}.")
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        raise Undelivered(f"It could not be reached ({type(error).__name__}).") from None
