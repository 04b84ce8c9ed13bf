"""Helix's own keys."""

import os
import re
import secrets
import tempfile
from pathlib import Path
from urllib.parse import unquote

from helixsite.environment import BadSetting, split_url, text

_KEY_NAME = re.compile(r"\w+_API_KEY|\w+_AUTH_TOKEN|HELIX_\w*(TOKEN|SECRET|PASSWORD)")


def stored(folder: Path, name: str) -> str:
    """Return the key in this file, creating it once, even if two processes start together."""
    path = folder / name
    try:
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        if not path.exists():
            with tempfile.NamedTemporaryFile("w", dir=folder) as draft:
                draft.write(secrets.token_urlsafe(50))
                draft.flush()
                os.fsync(draft.fileno())
                os.link(draft.name, path)
    except FileExistsError:
        if not folder.is_dir():
            raise BadSetting(f"HELIX_HOME, {folder}, is not a folder.") from None
    except OSError as error:
        raise BadSetting(f"HELIX_HOME, {folder}, cannot be used: {error.strerror}.") from None
    return path.read_text().strip()


def audit_key(folder: Path, *, may_make: bool = True) -> str:
    """Return the audit key. Raises OSError if there is none and `may_make` is false."""
    if given := text("HELIX_AUDIT_KEY"):
        return given
    return stored(folder, "audit_key") if may_make else (folder / "audit_key").read_text().strip()


def own_secrets(**keys: str) -> dict[str, str]:
    """Helix's own keys, each with a label, so that they can be redacted from every output."""
    found = {value: name for name, value in os.environ.items() if _KEY_NAME.fullmatch(name)}
    for name in ("HELIX_DATABASE_URL", "HELIX_REDIS_URL", "HELIX_EMAIL_URL"):
        found[unquote(split_url(name).password or "")] = name
    found |= {value: name for name, value in keys.items()}
    return {value: name for value, name in found.items() if len(value) >= 8}
