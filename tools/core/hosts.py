"""Host names: finding them in a command's words, and matching them to a pattern."""

import re
from collections.abc import Iterable

UNKNOWN = "?"  # stands for a host that is known only when the command runs
PATTERN = re.compile(
    r"(\*\.)?[a-z0-9_]([a-z0-9_.-]*[a-z0-9])?(:\d{1,5})?|\[[0-9a-f:]+\](:\d{1,5})?"
)

_HOST = r"(\[[0-9a-f:]+\]|[\w-]+(?:\.[\w-]+)*)\.?(:\d{1,5}\b)?"
_IN_URL = re.compile(rf"[a-z]://(?:[^/?#\s]*@)?{_HOST}", re.IGNORECASE)
# `user@host:path`, `host.example/path`, `--host=db.example`: a bare name needs a dot to count.
_BARE = re.compile(rf"(?:[\w-]+=)?([^@/\s]+@)?{_HOST}(?:[:/?].*)?", re.IGNORECASE)


def hosts_in(words: Iterable[str]) -> tuple[str, ...]:
    """The hosts in the words, as `name` or `name:port`. A file name can be mistaken for one."""
    found = []
    for word in (word[:2000] for word in words):
        found += ["".join(match) for match in _IN_URL.findall(word)]
        bare = "://" not in word and _BARE.fullmatch(word)
        if bare and (bare[1] or "." in bare[2] or bare[2] == "localhost"):
            found.append(bare[2] + (bare[3] or ""))
    return tuple(dict.fromkeys(host.lower() for host in found))


def in_urls(text: str) -> list[str]:
    """The hosts in a text's URLs, as `name` or `name:port`."""
    found = ("".join(match).lower() for match in _IN_URL.findall(text))
    return list(dict.fromkeys(filter(is_one_host, found)))


def on_implied_ports(name: str, text: str) -> list[str]:
    """Return each `name:port` that is meant, if the name is only in web URLs with no port."""
    schemes = re.findall(rf"\b(https?)://{re.escape(name)}(?![\w.:@-])", text.lower())
    if split(name)[1] or len(schemes) != text.lower().count(name):
        return []
    return [f"{name}:{443 if scheme == 'https' else 80}" for scheme in dict.fromkeys(schemes)]


def matches(pattern: str, host: str) -> bool:
    """`example.com` is that name on any port, and `*.example.com` any name below it."""
    if not re.search(r":\d+$", pattern):
        host = re.sub(r":\d+$", "", host)
    return host.endswith(pattern[1:]) if pattern.startswith("*.") else host == pattern


def is_within(pattern: str, host: str) -> bool:
    """A host with no port, such as a git remote's, counts as within that host on one port."""
    return matches(pattern, host) or split(pattern)[0] == host


def split(host: str) -> tuple[str, int | None]:
    """Return the name and the port of `name` or `name:port`."""
    found = re.fullmatch(r"(.*):(\d+)", host)
    return (found[1], int(found[2])) if found else (host, None)


def is_one_host(host: str) -> bool:
    """Whether it is `name` or `name:port`, with no wildcard."""
    is_well_formed = len(host) <= 260 and PATTERN.fullmatch(host) and not host.startswith("*")
    return bool(is_well_formed) and split(host)[1] != 0 and (split(host)[1] or 0) < 65536
