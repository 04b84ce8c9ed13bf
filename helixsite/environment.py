"""Helix's settings as people give them: in the environment, or in `$HELIX_HOME/helix.env`."""

import io
import json
import os
import re
from contextlib import suppress
from difflib import get_close_matches
from importlib.util import find_spec
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from dotenv.parser import parse_stream
from platformdirs import user_data_path

from tools.core.encoding import decode

NAMES = tuple(
    f"HELIX_{name}"
    for name in (
        *("API_RATE", "AUDIT_KEY", "COMMAND_MEMORY_MB", "COMMAND_PROCESSES", "CRITIC_MODEL"),
        *("DATABASE_URL", "DRAFT_LIMIT_MB", "DRAIN_SECONDS", "EMAIL_FROM", "EMAIL_URL"),
        *("LEASE_SECONDS", "LOG_FORMAT", "LOG_LEVEL", "MODEL", "MODEL_API_KEY", "MODEL_BASE_URL"),
        *("MODEL_CONTEXT", "MODEL_INPUT_PRICE", "MODEL_OUTPUT_PRICE", "OIDC_CLIENT_ID"),
        *("OIDC_CLIENT_SECRET", "OIDC_DOMAINS", "OIDC_ISSUER", "OIDC_NAME", "REDIS_URL"),
        *("MODEL_CACHED_PRICE", "MODEL_EFFORT", "MODEL_IMAGES", "MODEL_SETTINGS"),
        *("KEEPER_ADDRESS", "PREVIEW_DOMAIN", "PROCESS_IDLE_SECONDS", "CLONE_LIMIT_MB"),
        "AGENT_SILENCE_SECONDS",
        *("INTERNAL_HOSTS", "SANDBOX", "TOKEN", "URL"),
    )
)
_PROVIDERS_KEYS = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "GOOGLE_API_KEY", "GEMINI_API_KEY")
_places: dict[str, str] = {}  # the file and line of each setting that came from the file


class BadSetting(Exception):
    """An invalid setting. If the message begins with its name, its file and line are added."""

    def __init__(self, message: str) -> None:
        super().__init__(_places.get(message.partition(" ")[0], "") + message)


def home() -> Path:
    given = os.environ.get("HELIX_HOME")
    return Path(given).expanduser().resolve() if given else user_data_path("helix").resolve()


def load_file(folder: Path) -> None:
    """Copy helix.env into the environment, without replacing variables that are already set.

    Every name is copied, because the providers' libraries look for their keys in the environment.
    """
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
    if problem := _fault_in_name(name, value) or _fault_in_value(value):
        raise BadSetting(place + problem)
    if name not in os.environ:
        os.environ[name] = value
        _places[name] = place


def _fault_in_name(name: str, value: str) -> str:
    """Other programs' variables may have any name that does not look like one of ours."""
    if name == "HELIX_HOME":
        agrees = Path(value).expanduser().resolve() == home()
        return "" if agrees else "HELIX_HOME is where this file is. Set it in the environment."
    if name in ("PATH", "HOME"):
        return f"the environment's {name} would win. Set it in the environment."
    if not (name.isascii() and name.isidentifier()):
        return f"{name!a} is not a name. It may hold only letters, digits and _."
    if name in NAMES or (meant := _meant_by(name)) == name:
        return ""
    if meant or name.upper().startswith("HELIX"):
        advice = f"Did you mean {meant!r}?" if meant else "See docs/operations.md."
        return f"{name} is not a setting. {advice}"
    return ""


def _fault_in_value(value: str) -> str:
    if "\0" in value:
        return "it holds a NUL character."
    if re.search(r"\$\{\w+\}", value):
        return "${...} is not expanded here. Give the value itself."
    if value.startswith(tuple("\u201c\u201d\u201e\u2018\u2019")):
        return "it has curly quotes. Use straight ones, or none."
    return ""


def _meant_by(name: str) -> str:
    return "".join(get_close_matches(name.upper(), [*NAMES, *_PROVIDERS_KEYS], 1, cutoff=0.88))


def misspelt() -> list[str]:
    """Warn about misspelt settings. They are not errors, as other programs may own the names."""
    return [
        f"{name} is not a setting. Did you mean {meant!r}?"
        for name in os.environ
        if name.upper().startswith("HELIX") and name not in NAMES and (meant := _meant_by(name))
    ]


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


def json_object(name: str) -> dict[str, Any]:
    with suppress(ValueError):
        if isinstance(value := json.loads(text(name, "{}")), dict):
            return value
    raise BadSetting(f'{name} must be a JSON object, such as {{"name": 1}}.')


def one_of(name: str, *choices: str) -> str:
    value = text(name, choices[0]).lower()
    if value not in choices:
        raise BadSetting(f"{name} must be {' or '.join(choices)}, not {value!r}.")
    return value


def url(name: str) -> str:
    value = text(name).rstrip("/")
    if value and not (re.match(r"https?://[^/\s]", value) and split_url(name).hostname):
        raise BadSetting(f"{name} must begin with http:// or https://, not {value!r}.")
    return value


def site(name: str) -> str:
    if (parts := split_url(name)).netloc and (parts.path.strip("/") or parts.query):
        raise BadSetting(f"{name} cannot have a path: Helix needs a host or a port of its own.")
    return url(name)


def domain(name: str) -> str:
    value = text(name).lower()
    if value and not re.fullmatch(r"([a-z0-9-]+\.)*[a-z][a-z0-9-]*", value):
        raise BadSetting(f"{name} must be a domain, such as previews.example.net, not {value!r}.")
    return value


def own_address(name: str) -> str:
    """A `name:port` at which other machines reach this one."""
    value = text(name).lower()
    found = re.fullmatch(r"([\w.-]+|\[[0-9a-f:]+\]):([0-9]{1,5})", value)
    if value and (not found or found[1] in ("0.0.0.0", "[::]") or int(found[2]) > 65535):
        raise BadSetting(
            f"{name} must be an address that other machines can reach, with a port, such as "
            f"10.0.0.5:8100, not {value!r}."
        )
    return value


def split_url(name: str) -> SplitResult:
    try:
        parts = urlsplit(text(name))
        _ = parts.port
    except ValueError:
        raise BadSetting(
            f"{name} is not a URL. Check its port, and percent-encode any / [ ] # ? in a password."
        ) from None
    return parts


def hosts(name: str) -> list[str]:
    """A list with commas or spaces. Each item is a host's name or address, and perhaps a port."""
    found = text(name).lower().replace(",", " ").split()
    for host in found:
        if not re.fullmatch(r"([a-z0-9][a-z0-9.-]*|\[[0-9a-f:]+\])(:[0-9]{1,5})?", host):
            raise BadSetting(f"{name} must list hosts such as web:8000. {host!r} is not one.")
    return found


def mail_server(name: str) -> tuple[str, int, str, str, str]:
    """The host, port, user, password and scheme."""
    ports = {"smtp": 25, "submission": 587, "smtps": 465}
    parts = split_url(name) if text(name) else urlsplit("smtp://")
    if parts.scheme not in ports:
        schemes = "smtp://, submission:// (STARTTLS) or smtps://"
        raise BadSetting(f"{name} must be {schemes}, then [USER:PASSWORD@]HOST[:PORT].")
    if "@" in parts.path + parts.query + parts.fragment:  # the user would be taken for the host
        raise BadSetting(f"{name} is not a URL. Percent-encode any / # ? in its password.")
    login = unquote(parts.username or ""), unquote(parts.password or "")
    return parts.hostname or "localhost", parts.port or ports[parts.scheme], *login, parts.scheme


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
