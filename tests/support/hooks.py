"""Adds triggers that have a sender, and sends their deliveries as each sender would."""

import hmac
import json
import uuid
from datetime import UTC, datetime

from standardwebhooks import Webhook

from runs.senders.presets import PRESETS
from tests.support.triggers import add

SECRET = "whsec_aG9va3MtaHVzaC0yNDY4MC0xMzU3OQ=="


def add_hook(ws, sender, name="hook", **fields):
    if "runbook" not in fields:
        fields.setdefault("goal", "Look into it.")
    return add(ws, name, **{"sender": sender, "secret": SECRET, **fields})


def add_preset(ws, preset, name="hook", **fields):
    settings = {**PRESETS[preset].settings, "secret": SECRET, **fields}
    return add(ws, name, **{key: value for key, value in settings.items() if value})


def headers_of(sender, body, *, secret=SECRET, id=None, event="issues"):
    id = id or str(uuid.uuid4())
    signature = hmac.digest(secret.encode(), body, "sha256").hex()
    if sender == "standard":
        now = datetime.now(UTC)
        return {
            "webhook-id": id,
            "webhook-timestamp": str(int(now.timestamp())),
            "webhook-signature": Webhook(secret).sign(id, now, body),
        }
    return {
        "github": {
            "X-Hub-Signature-256": f"sha256={signature}",
            "X-GitHub-Delivery": id,
            "X-GitHub-Event": event,
        },
        "gitea": {"X-Gitea-Signature": signature, "X-Gitea-Delivery": id, "X-Gitea-Event": event},
        "gitlab": {"X-Gitlab-Token": secret, "Idempotency-Key": id, "X-Gitlab-Event": event},
        "alertmanager": {"Authorization": f"Bearer {secret}"},
    }[sender]


def deliver(api, sender, payload, expect=202, name="hook", **options):
    """`payload` is JSON's value, or the very bytes. `options` are those of `headers_of`."""
    body = payload if isinstance(payload, bytes) else json.dumps(payload).encode()
    headers = {"Content-Type": "application/json", "Authorization": ""}
    headers |= headers_of(sender, body, **options)
    return api.post(f"hooks/{name}/", expect=expect, content=body, headers=headers)


def log_of(api, name="hook"):
    """Oldest first."""
    return api.all(f"triggers/{name}/deliveries/")[::-1]


def outcomes(api, name="hook"):
    return [entry["outcome"] for entry in log_of(api, name)]


def alerts(*states, name="DiskFull", start="2026-03-01T02:00:00Z"):
    """What Alertmanager sends for a group. Each state is that of the alert of one more host."""
    states = states or ("firing",)
    return {
        "version": "4",
        "groupKey": f'{{}}:{{alertname="{name}"}}',
        "status": "firing" if "firing" in states else "resolved",
        "commonLabels": {"alertname": name},
        "commonAnnotations": {"summary": "The disk is nearly full"},
        "alerts": [
            {
                "status": state,
                "labels": {"alertname": name, "host": f"web-{number}"},
                "startsAt": start,
            }
            for number, state in enumerate(states, 1)
        ],
    }
