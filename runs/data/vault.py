"""Encrypting the secrets in the database, with a key that is kept outside it."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def seal(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode() if secret else ""


def unseal(sealed: str) -> str:
    """Decrypt a secret. Returns "" if it was sealed under another key, and must be re-entered."""
    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        return ""


def _cipher() -> Fernet:
    key = salted_hmac("helix.vault", "key", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
