"""The part of a trigger's settings that is about its sender: the secret, and the draft."""

from collections.abc import Mapping
from typing import Any

from runs.data import vault
from runs.errors import Invalid
from runs.models import CODE_HOSTS, Trigger
from runs.notifications.channels import new_secret
from runs.senders.registry import DIALECTS
from runs.shapes import validation


def check(trigger: Trigger, given: Mapping[str, Any]) -> None:
    if trigger.sender not in CODE_HOSTS:
        if given.get("from_anyone"):
            raise Invalid("from_anyone", "This is only for a sender that is a code host.")
        trigger.from_anyone = False
    if trigger.sender and trigger.goal:
        if given.get("draft") is False:
            raise Invalid(
                "draft",
                "A goal that a sender starts always works in a draft, since others write its "
                "payload. Leave `draft` out.",
            )
        trigger.draft = True


def set_secret(trigger: Trigger, secret: str | None) -> str:
    """Seal the given secret. "" keeps the stored one, and None asks for a new one.

    Returns the secret if Helix made it, as it does for a trigger that has none. Otherwise "".
    """
    given = "" if secret == vault.HIDDEN else secret
    if not trigger.sender:
        if given:
            raise Invalid("secret", "Only a trigger with a sender has a secret. Choose a sender.")
        trigger.sealed_secret = ""
        return ""
    kept = vault.unseal(trigger.sealed_secret) if given is not None else ""
    made = "" if given or kept else new_secret()
    value = validation.text("secret", given or kept or made, limit=1000)
    DIALECTS[trigger.sender].check_secret(value)
    if value != kept:
        trigger.sealed_secret = vault.seal(value)
    return made
