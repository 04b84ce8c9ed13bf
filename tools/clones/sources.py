"""Where a repository is cloned from. Only the forms that are read here ever reach git."""

import os
import posixpath
import re
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from urllib.parse import unquote, urlsplit

from dulwich.refs import Ref, check_ref_format

from tools.core import hosts
from tools.core.errors import ToolError
from tools.network.permits import Destination

LONGEST_URL = 2000
_PORTS = {"http": 80, "https": 443}
_WORD = r"[A-Za-z0-9_][A-Za-z0-9_.-]*"
_SSH_FORMS = (
    re.compile(rf"ssh://({_WORD}@)?(?P<host>{_WORD})(:[0-9]{{1,5}})?/(?P<path>[\w~.][\w~./+-]*)"),
    re.compile(rf"{_WORD}@(?P<host>{_WORD}):(?P<path>[\w~./][\w~./+-]*)"),
)
# No message repeats the URL, as it may hold a token.
_UNKNOWN_FORM = "Give an address such as https://github.com/acme/shop.git."


class Transport(StrEnum):
    """The values are git's names for them."""

    HTTP = "http"
    HTTPS = "https"
    SSH = "ssh"
    FILE = "file"


@dataclass(frozen=True)
class Source:
    url: str
    transport: Transport
    host: str = ""
    path: str = ""

    @property
    def destination(self) -> Destination | None:
        """The server of an HTTP or HTTPS address."""
        if self.transport not in _PORTS:
            return None
        return Destination(self.host, urlsplit(self.url).port or _PORTS[self.transport])

    @property
    def origin(self) -> str:
        return f"{self.transport}://{urlsplit(self.url).netloc}"

    @property
    def git_folder(self) -> Path:
        """For a repository on this machine, which may be bare."""
        inner = Path(self.path, ".git")
        return inner if os.path.exists(inner) else Path(self.path)


def parse(url: str) -> Source:
    """Raises ToolError for any other transport, such as `ext::`, and for a URL with a login."""
    if len(url) > LONGEST_URL or not url.isprintable():
        raise ToolError(_UNKNOWN_FORM)
    if url.startswith(("/", "file:///")):
        path = url if url.startswith("/") else unquote(url.removeprefix("file://"))
        if not path.isprintable():
            raise ToolError(_UNKNOWN_FORM)
        return Source(os.path.normpath(path), Transport.FILE, path=os.path.normpath(path))
    for form in _SSH_FORMS:
        if found := form.fullmatch(url):
            return Source(url, Transport.SSH, found["host"].lower(), found["path"])
    return _web_address(url)


def of_submodule(url: str, parent: Source) -> Source:
    """Anyone who can commit chooses this URL, so it gets no more trust than `parent` has."""
    if url.startswith(("./", "../")):
        path = posixpath.normpath(posixpath.join(parent.path, url))
        return parse(parent.url.removesuffix(parent.path) + path)
    source = parse(url)
    if source.transport is Transport.SSH and parent.destination and source.host == parent.host:
        return parse(f"{parent.origin}/{source.path.lstrip('/')}")
    if source.destination or (source.transport, source.host) == (parent.transport, parent.host):
        return source
    raise ToolError("Its address is a path of this machine, or needs this machine's SSH key.")


def is_branch_name(name: str) -> bool:
    if name == "HEAD" or name.startswith("-") or not name.isprintable():
        return False
    return check_ref_format(Ref(f"refs/heads/{name}".encode()))


def _web_address(url: str) -> Source:
    try:
        parts = urlsplit(url)
        port = parts.port
    except ValueError:
        raise ToolError(_UNKNOWN_FORM) from None
    if parts.scheme not in _PORTS or not parts.hostname or re.search(r"[\s\\]", url):
        raise ToolError(_UNKNOWN_FORM)
    if "@" in parts.netloc:
        raise ToolError("Take the user name and password out of the address. Give a token instead.")
    if "?" in url or "#" in url:
        raise ToolError("Take the part from ? or # on out of the address.")
    host = parts.hostname.rstrip(".")
    if port == 0 or not hosts.is_one_host(str(Destination(host, port or _PORTS[parts.scheme]))):
        raise ToolError(_UNKNOWN_FORM)
    path = parts.path.rstrip("/")
    return Source(
        f"{parts.scheme}://{parts.netloc.lower()}{path}", Transport(parts.scheme), host, path
    )
