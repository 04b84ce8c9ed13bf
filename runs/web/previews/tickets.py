"""Carrying a login from Helix's host to one preview's host.

A ticket travels in an address, and is exchanged at once for a cookie. Each holds the key of the
person's session, encrypted for that one preview, so each ends when the session does.
"""

from django.conf import settings

from runs.data import vault
from runs.services.runs.previews import Preview

ENTRANCE = "/.helix/enter"  # the one path of a preview that its server never sees
TICKET_SECONDS = 30


def cookie_name() -> str:
    return "__Host-helix_preview" if settings.SESSION_COOKIE_SECURE else "helix_preview"


def issue(preview: Preview, session_key: str) -> str:
    return vault.seal(session_key, f"ticket for {preview.name}")


def exchange(preview: Preview, ticket: str) -> str:
    """Return a Set-Cookie header's value, or "" if the ticket is wrong or too old."""
    session_key = vault.unseal(ticket, f"ticket for {preview.name}", seconds=TICKET_SECONDS)
    if not session_key:
        return ""
    value = vault.seal(session_key, f"cookie for {preview.name}")
    secure = "; Secure" if settings.SESSION_COOKIE_SECURE else ""
    return f"{cookie_name()}={value}; Path=/; HttpOnly; SameSite=Lax{secure}"


def session_in(preview: Preview, cookie: str) -> str:
    return vault.unseal(cookie, f"cookie for {preview.name}")
