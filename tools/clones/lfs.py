"""Downloading the files of Git LFS, with its batch API.

The `git-lfs` program would take its server from the repository's `.lfsconfig`, and may go around
a proxy for loopback addresses. Here, every request goes through the guard.
"""

import hashlib
from collections.abc import Collection, Iterable, Iterator
from functools import partial

import httpx
from pydantic import BaseModel, ValidationError

from tools.clones.mirrors import LargeFile, Mirror
from tools.clones.sources import Transport
from tools.secrets.code_hosts import CodeHost

_AT_ONCE = 100
_SECONDS = 60
_LARGEST_ANSWER = 5_000_000
_CHUNK = 1 << 20
_TYPE = "application/vnd.git-lfs+json"
# A compressed answer could be far larger than the size that is checked.
_HEADERS = {"Accept-Encoding": "identity", "User-Agent": "git-lfs/3 (Helix)"}


class _Action(BaseModel):
    href: str
    header: dict[str, str] = {}


class _Offer(BaseModel):
    oid: str
    actions: dict[str, _Action] = {}


class _Batch(BaseModel):
    objects: list[_Offer]


def fetch(
    mirror: Mirror,
    files: Collection[LargeFile],
    *,
    url: str,
    code_host: CodeHost | None,
    proxy: str,
) -> str:
    """Store in the mirror what can be had. Return why any of the files may be missing."""
    try:
        if mirror.source.transport is Transport.SSH:
            return "Helix does not fetch them over SSH."
        if mirror.source.transport is Transport.FILE:
            _copy(mirror, files)
        else:
            with httpx.Client(proxy=proxy, timeout=_SECONDS, headers=_HEADERS) as client:
                _download(client, mirror, list(files), url, code_host)
    except httpx.HTTPStatusError as error:
        return f"The server answered {error.response.status_code}."
    except (httpx.HTTPError, httpx.InvalidURL) as error:
        return f"The download failed ({type(error).__name__})."  # its text may hold a signed link
    except (ValidationError, UnicodeError):
        return "The server's answer is not that of Git LFS."
    return "The server does not have the right content."


def _copy(mirror: Mirror, files: Iterable[LargeFile]) -> None:
    for file in files:
        if (path := mirror.source.git_folder / file.stored_as).is_file():
            with path.open("rb") as content:
                _store(mirror, file, iter(partial(content.read, _CHUNK), b""))


def _download(
    client: httpx.Client, mirror: Mirror, files: list[LargeFile], url: str, host: CodeHost | None
) -> None:
    login = {"Authorization": f"Basic {host.basic_login}"} if host else {}
    for at in range(0, len(files), _AT_ONCE):
        offers = _ask(client, url, files[at : at + _AT_ONCE], login)
        for number, file in enumerate(files[at : at + _AT_ONCE], at):
            mirror.git.report("Downloading large files", 100 * number // len(files))
            if not (action := offers.get(file.oid)):
                continue
            headers = httpx.Headers(
                login if host and action.href.startswith(f"{host.address}/") else {}
            )
            headers.update(action.header)
            # httpx drops the Authorization header when a redirect leads to another server.
            with client.stream(
                "GET", action.href, headers=headers, follow_redirects=True
            ) as answer:
                _store(mirror, file, answer.raise_for_status().iter_raw())


def _ask(
    client: httpx.Client, url: str, files: list[LargeFile], login: dict[str, str]
) -> dict[str, _Action]:
    address = f"{url.removesuffix('.git')}.git/info/lfs/objects/batch"
    request = {"operation": "download", "transfers": ["basic"], "objects": list(map(vars, files))}
    headers = {"Accept": _TYPE, "Content-Type": _TYPE, **login}
    with client.stream("POST", address, json=request, headers=headers) as answer:
        text = b"".join(_up_to(_LARGEST_ANSWER, answer.raise_for_status().iter_raw()))
    offers = _Batch.model_validate_json(text).objects
    return {each.oid: each.actions["download"] for each in offers if "download" in each.actions}


def _store(mirror: Mirror, file: LargeFile, chunks: Iterable[bytes]) -> None:
    """Only the content that the pointer names is kept."""
    unfinished, digest = mirror.path / "lfs-download", hashlib.sha256()
    with unfinished.open("wb") as target:
        for chunk in _up_to(file.size, chunks):
            mirror.git.checkpoint()
            digest.update(chunk)
            target.write(chunk)
    if digest.hexdigest() == file.oid:
        (mirror.path / file.stored_as).parent.mkdir(parents=True, exist_ok=True)
        unfinished.rename(mirror.path / file.stored_as)
    else:
        unfinished.unlink()


def _up_to(limit: int, chunks: Iterable[bytes]) -> Iterator[bytes]:
    for chunk in chunks:
        if (limit := limit - len(chunk)) < 0:
            return
        yield chunk
