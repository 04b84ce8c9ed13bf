"""Recognising a submission that the browser has sent before."""

import json
import secrets

from django.http import QueryDict

from runs.audit.chain import sha256

TOKEN = "submission"  # the hidden field, which is new each time that a form is drawn


def new_token() -> str:
    return secrets.token_urlsafe(16)


def fingerprint(sender: str, address: str, data: QueryDict) -> str:
    """It covers the input, so someone who goes back and enters something else is not refused.

    A form without a token has no fingerprint. Its action must be one that is harmless to repeat.
    """
    if not data.get(TOKEN):
        return ""
    entered = sorted(pair for pair in data.lists() if pair[0] != "csrfmiddlewaretoken")
    return sha256(json.dumps([sender, address, entered]))
