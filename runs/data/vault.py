"""Encrypting the secrets in the database, with a key that is kept outside it."""

import base64

from cryptography.fernet import Fernet, InvalidToken
from django.utils.crypto import salted_hmac

HIDDEN = "(stored)"  # is shown in the place of a secret. Sent back, it keeps that secret


def seal(secret: str, purpose: str = "key") -> str:
    """Encrypt a secret. It can be decrypted only for the same `purpose`."""
    return _cipher(purpose).encrypt(secret.encode()).decode() if secret else ""


def unseal(sealed: str, purpose: str = "key", *, seconds: int | None = None) -> str:
    """Decrypt a secret. Returns "" if it has another key, or is older than `seconds`."""
    try:
        return _cipher(purpose).decrypt(sealed.encode(), seconds).decode()
    except InvalidToken:
        return ""


def _cipher(purpose: str) -> Fernet:
    key = salted_hmac("helix.vault", purpose, algorithm="sha256").digest()
    return Fernet(base64.urlsafe_b64encode(key))
