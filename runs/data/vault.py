"""Encrypting the keys that the database holds, with a key that it does not."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac


def seal(secret: str) -> str:
    return _cipher().encrypt(secret.encode()).decode() if secret else ""


def unseal(sealed: str) -> str:
    """Empty if it was sealed under another secret key: it then has to be entered again."""
    try:
        return _cipher().decrypt(sealed).decode()
    except InvalidToken:
        return ""


def _cipher() -> Fernet:
    key = salted_hmac("helix.vault", "key", algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
