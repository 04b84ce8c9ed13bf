"""Helix's settings as people give them: in the environment, or in `$HELIX_HOME/helix.env`."""

import io
import os
import re
import secrets
import tempfile
from contextlib import suppress
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from dotenv.parser import parse_stream
from platformdirs import user_data_path

from tools.encoding import decode
from tools.text import suggest

_KEY_NAME = re.compile(r"\w+_API_KEY|\w+_AUTH_TOKEN|HELIX_\w*(TOKEN|SECRET|PASSWORD)")
NAMES = tuple(
    f"HELIX_{name}"
    for name in (
        *("API_RATE", "AUDIT_KEY", "COMMAND_MEMORY_MB", "COMMAND_PROCESSES", "CRITIC_MODEL"),
        *("DATABASE_URL", "DRAIN_SECONDS", "EMAIL_FROM", "EMAIL_URL"),
        *("LEASE_SECONDS", "LOG_FORMAT", "LOG_LEVEL", "MODEL", "MODEL_API_KEY", "MODEL_BASE_URL"),
        *("MODEL_CONTEXT", "MODEL_INPUT_PRICE", "MODEL_OUTPUT_PRICE", "OIDC_CLIENT_ID"),
        *("OIDC_CLIENT_SECRET", "OIDC_DOMAINS", "OIDC_ISSUER", "OIDC_NAME", "REDIS_URL"),
        *("SANDBOX", "TOKEN", "URL"),
    )
)
_places: dict[str, str] = {}  # of the settings that came from the file


class BadSetting(Exception):
    """A message that begins with a setting's name is told where that was set."""

    def __init__(self, message: str) -> None:
        super().__init__(_places.get(message.partition(" ")[0], "") + message)


def home() -> Path:
    given = os.environ.get("HELIX_HOME")
    return Path(given).expanduser().resolve() if given else user_data_path("helix").resolve()


def load_file(folder: Path) -> None:
    """The environment wins. Providers' libraries look for their keys there, so all go there."""
    path = folder / "helix.env"
    if not path.is_file():
        return
    document = decode(path.read_bytes())
    if document is None:
        raise BadSetting(f"{path} is not a text file.")
    lines: dict[str, int] = {}
    for binding in parse_stream(io.StringIO(document.text, newline=None)):
        source = binding.original.string
        line = binding.original.line + source[: len(source) - len(source.lstrip())].count("\n")
        if binding.error or (binding.key and binding.value is None):
            raise BadSetting(f"{path}, line {line}: expected NAME=value.")
        if binding.key and lines.setdefault(binding.key, line) != line:
            first = lines[binding.key]
            raise BadSetting(f"{path}, line {line}: {binding.key} is already set on line {first}.")
        if binding.key and binding.value is not None:
            _set(binding.key, binding.value, f"{path}, line {line}: ")


def _set(name: str, value: str, place: str) -> None:
    """Other programs' variables may have any name that does not look like one of ours."""
    if name == "HELIX_HOME":
        if Path(value).expanduser().resolve() != home():
            raise BadSetting(f"{place}HELIX_HOME is where this file is. Set it in the environment.")
    elif name not in NAMES and (
        name.upper().startswith("HELIX") or get_close_matches(name.upper(), NAMES, cutoff=0.88)
    ):
        raise BadSetting(f"{place}{name} is not a setting. {suggest(name.upper(), NAMES)}")
    if "\0" in value:
        raise BadSetting(f"{place}it holds a NUL character.")
    if name not in os.environ:
        os.environ[name], _places[name] = value, place


def text(name: str, default: str = "") -> str:
    return os.environ.get(name, "").strip() or default


def required(name: str, by: str) -> str:
    if not text(name):
        raise BadSetting(f"{by} needs {name} too.")
    return text(name)


def number(name: str, default: float, least: float = 1) -> float:
    try:
        value = float(text(name) or default)
    except ValueError:
        value = float("nan")
    if not least <= value < 1e12:
        raise BadSetting(f"{name} must be a number of at least {least:g}, not {text(name)!r}.")
    return value


def optional_number(name: str) -> float | None:
    return number(name, 0, least=0) if text(name) else None


def one_of(name: str, *choices: str) -> str:
    value = text(name, choices[0]).lower()
    if value not in choices:
        raise BadSetting(f"{name} must be {' or '.join(choices)}, not {value!r}.")
    return value


def url(name: str) -> str:
    value = text(name).rstrip("/")
    if value and not re.match(r"https?://[^/\s]", value):
        raise BadSetting(f"{name} must begin with http:// or https://, not {value!r}.")
    return value


def mail_server(name: str) -> tuple[str, int, str, str, str]:
    """The host, port, user, password and scheme."""
    ports = {"smtp": 25, "submission": 587, "smtps": 465}
    try:
        parts = urlsplit(text(name, "smtp://localhost"))
        login = unquote(parts.username or ""), unquote(parts.password or "")
        return (
            parts.hostname or "localhost",
            parts.port or ports[parts.scheme],
            *login,
            parts.scheme,
        )
    except (KeyError, ValueError):
        schemes = "smtp://, submission:// (STARTTLS) or smtps://"
        raise BadSetting(f"{name} must be {schemes}, then [USER:PASSWORD@]HOST[:PORT].") from None


def postgres(name: str) -> dict[str, Any] | None:
    if not text(name):
        return None
    import dj_database_url

    require_extra("postgres", "psycopg", name)
    with suppress(ValueError):
        if text(name).startswith(("postgres://", "postgresql://")):
            return dict(dj_database_url.parse(text(name)))
    raise BadSetting(f"{name} must have the form postgres://USER:PASSWORD@HOST/NAME.")


def require_extra(extra: str, module: str, setting: str) -> None:
    try:
        found = find_spec(module)
    except ModuleNotFoundError:
        found = None
    if found is None:
        raise BadSetting(f"{setting} needs Helix to be installed with the extra [{extra}].")


def key(folder: Path, name: str) -> str:
    """Made at the first start. Of two processes that start at once, both get the same."""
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


def audit_key(folder: Path) -> str:
    return text("HELIX_AUDIT_KEY") or key(folder, "audit_key")


def own_secrets(**keys: str) -> dict[str, str]:
    """Helix's own keys, each with a label, so that they can be redacted from every output."""
    found = {value: name for name, value in os.environ.items() if _KEY_NAME.fullmatch(name)}
    for name in ("HELIX_DATABASE_URL", "HELIX_REDIS_URL", "HELIX_EMAIL_URL"):
        found[unquote(urlsplit(text(name)).password or "")] = name
    found |= {value: name for name, value in keys.items()}
    return {value: name for value, name in found.items() if len(value) >= 8}
