"""The `http_request` tool."""

import asyncio
import json
import re
import zlib
from contextlib import aclosing
from dataclasses import dataclass, replace
from fnmatch import fnmatchcase
from functools import cache, cached_property
from typing import Annotated, Any, Literal

import httpx
from pydantic import BeforeValidator, Field

from tools import coroutines
from tools.base import Assessment, Effect, Result
from tools.classifier import http_requests
from tools.classifier.reading import Nature, Part
from tools.context import Context
from tools.core import hosts
from tools.core.encoding import decode
from tools.core.errors import Interrupted, Refused, ToolError
from tools.core.risk import Finding, Risk
from tools.core.text import size, suggest
from tools.registry import tool
from tools.secrets.connections import Connection

_Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"]

_MOST_BYTES = 900_000
_MOST_REDIRECTS = 5
_SECRET = re.compile(r"\{\{\s*secrets\.(\w+)\s*\}\}")
_ABOUT_SECRETS = re.compile(
    r"(?<![a-z])(secret|credential|password|token|api[-_]?key)s?(?![a-z_])", re.I
)
# These headers could make a request go elsewhere, or do something else, than its card says.
_MISLEADING = re.compile(
    r"host|content-length|transfer-encoding|x-.*(method|original-url|rewrite-url).*", re.I
)
_ONLY_HTTPS = "A connection's headers go only to HTTPS on port 443, or to a port that it names."
_TEXT = re.compile(r"text/|json|xml|yaml|javascript|x-www-form|openmetrics")
_authorities = cache(httpx.create_ssl_context)  # loading them takes a tenth of a second


@dataclass(frozen=True)
class _Call:
    method: str
    url: httpx.URL
    headers: dict[str, str]
    body: Any
    connection: Connection | None

    @classmethod
    def of(
        cls,
        context: Context,
        url: str,
        method: str,
        headers: dict[str, str],
        body: Any,
        connection: str | None,
    ) -> "_Call":
        for name, value in headers.items():
            if _MISLEADING.fullmatch(name) or not re.fullmatch(
                r"[\w-]+: [ -~]*", f"{name}: {value}", re.ASCII
            ):
                raise Refused(f"headers: {name!r} cannot be sent like this.")
        used = context.keyring.connection(connection) if connection else None
        context.also_redact(used.secret_values() if used else {})
        return cls(method, _parsed(url), headers, body, used)

    @property
    def host(self) -> str:
        name = self.url.raw_host.decode().rstrip(".").lower()
        port = self.url.port or (443 if self.url.scheme == "https" else 80)
        return f"[{name}]:{port}" if ":" in name else f"{name}:{port}"

    @property
    def secrets(self) -> list[str]:
        return _SECRET.findall("\n".join(self.headers.values()))

    @property
    def described(self) -> http_requests.Request:
        return http_requests.Request.of(self.method, str(self.url), self.headers, self.body)

    @cached_property
    def destruction(self) -> str:
        return http_requests.destruction(self.described)

    @property
    def is_known_read(self) -> bool:
        plain = ".." not in self.url.path and ";" not in self.url.path
        plain = plain and not http_requests.hides_a_change(self.described) and not self.destruction
        patterns = self.connection.reads if self.connection and plain else ()
        return any(fnmatchcase(f"{self.method} {self.url.path}", pattern) for pattern in patterns)

    def obstacle(self, context: Context) -> str:
        allowed = self.connection.hosts if self.connection else context.keyring.hosts
        fitting = [pattern for pattern in allowed if hosts.matches(pattern, self.host)]
        if fitting and self.connection and self.connection.headers:
            standard = self.host.endswith(":443")
            named = any(re.search(r":\d+$", pattern) for pattern in fitting)
            return "" if (self.url.scheme == "https" if standard else named) else _ONLY_HTTPS
        if fitting:
            return ""
        whose = f"the connection {self.connection.name}" if self.connection else "this workspace"
        return (
            f"{self.host} is not among the hosts of {whose}: {', '.join(allowed) or 'it has none'}."
        )

    def finding(self) -> Finding:
        if self.destruction:
            reason = f"It asks {self.host} to destroy something, by `{self.destruction}`."
            return Finding(Risk.DESTRUCTIVE, reason)
        if self.connection and _ABOUT_SECRETS.search(self.url.path):
            return Finding(Risk.SECRET, "By its address, it is about secrets.")
        if self.connection and self.is_known_read:
            return Finding(
                Risk.SAFE, f"It only reads, through the connection {self.connection.name}."
            )
        return Finding(Risk.EXTERNAL, f"It sends a {self.method} request to {self.host}.")


def _parsed(url: str | httpx.URL) -> httpx.URL:
    try:
        parsed = httpx.URL(url)
    except httpx.InvalidURL as error:
        raise Refused(f"url: {error}") from None
    if parsed.scheme not in ("http", "https") or not parsed.host or parsed.userinfo:
        raise Refused("url: must begin with http:// or https://, and hold no user name.")
    return parsed


def _assess(context: Context, **arguments: Any) -> Assessment:
    context.refuse_redacted(str(arguments))
    call = _Call.of(context, **arguments)
    for name in set(call.secrets) - set(context.keyring.secrets):
        raise Refused(
            f"headers: there is no secret {name!r}. {suggest(name, context.keyring.secrets)}"
        )
    first = call.connection.first_use(context.used_connections) if call.connection else []
    fetches = call.method in ("GET", "HEAD") and not call.destruction
    repeatable = Effect.IDEMPOTENT if fetches else Effect.IRREVERSIBLE
    found = call.finding()
    words = (call.method, str(call.url.copy_with(query=None, fragment=None)))
    return Assessment.of(
        found,
        parts=(Part(" ".join(words), 1, words, Nature.READ, found.risk, found.reason),),
        effect=Effect.NONE if call.is_known_read else repeatable,
        forbidden=call.obstacle(context),
        hosts=(call.host,),
        connections=(arguments["connection"],) if first else (),
    ).raised_by([*first, *(Finding(Risk.SECRET, f"It uses the secret {n}.") for n in call.secrets)])


@tool(risk=Risk.EXTERNAL, timeout=30, predicate=_assess, side_by_side=True)
def http_request(
    context: Context,
    url: Annotated[str, Field(max_length=16_000)],
    method: Annotated[_Method, BeforeValidator(lambda name: str(name).upper())] = "GET",
    headers: dict[str, str] = {},  # noqa: B006
    body: str | dict[str, Any] | list[Any] | None = None,
    connection: str | None = None,
) -> Result:
    """Send an HTTP request to one of the workspace's allowed hosts, or through a connection.

    Args:
        url: The whole address.
        method: Default: GET.
        headers: In a value, {{secrets.NAME}} stands for a named secret.
        body: Text, or an object that is sent as JSON.
        connection: The name of the connection that has the host and its credentials.
    """
    return coroutines.finish(
        _send(_Call.of(context, url, method, headers, body, connection), context), context
    )


async def _send(call: _Call, context: Context) -> Result:
    trail = [call]
    try:
        return await _follow(trail, context)
    except ToolError as error:
        if call.method == trail[-1].method:
            raise
        # The request was accepted, and only following its redirect failed. Reporting a failure
        # would invite the planner to repeat the request.
        return Result("", remark=f"[The {call.method} was accepted. {error}]")


async def _follow(trail: list[_Call], context: Context) -> Result:
    """Send the request and follow its redirects. Each is added to `trail`, even if refused."""
    first = trail[0]
    loopback = first.url.host in ("localhost", "127.0.0.1", "::1")
    timeout = httpx.Timeout(None, connect=10)
    trust = _authorities(trust_env=not loopback)
    async with httpx.AsyncClient(timeout=timeout, trust_env=not loopback, verify=trust) as client:
        while len(trail) <= _MOST_REDIRECTS + 1:
            call = trail[-1]
            try:
                request = _request(call, first, context)
                async with aclosing(await client.send(request, stream=True)) as answer:
                    if not answer.has_redirect_location:
                        result = await _read(answer, context)
                        return replace(result, ok=result.ok or call.method != first.method)
                    _redirect(trail, answer, context)
            except (httpx.ConnectError, httpx.ConnectTimeout, httpx.ProxyError) as error:
                cause = str(error) or "it timed out"
                raise ToolError(f"{call.host} cannot be reached: {cause}") from None
            except httpx.HTTPError as error:
                lost = f"The request was sent, and its answer was lost: {error}"
                raise Interrupted(lost) from None
    raise ToolError(f"It was redirected more than {_MOST_REDIRECTS} times.")


def _request(call: _Call, first: _Call, context: Context) -> httpx.Request:
    headers = httpx.Headers({"User-Agent": "Helix", "Accept-Encoding": "identity"})
    content = call.body
    if isinstance(content, dict | list):
        content = json.dumps(content)
        headers["Content-Type"] = "application/json"
    # Credentials go only to the first host, and never follow a redirect elsewhere.
    if call.host == first.host and call.url.scheme == first.url.scheme:
        named = context.keyring.secrets
        headers.update({k: _SECRET.sub(lambda m: named[m[1]], v) for k, v in call.headers.items()})
        headers.update(call.connection.headers if call.connection else {})
    return httpx.Request(call.method, call.url, headers=headers, content=content)


def _redirect(trail: list[_Call], answer: httpx.Response, context: Context) -> None:
    """Add a redirect to `trail`, and raise ToolError unless it may be followed.

    It may lead only where the call could have gone itself, and at no higher risk.
    """
    call = trail[-1]
    same = answer.status_code in (307, 308) or call.method == "HEAD"
    trail.append(call if same else replace(call, method="GET", body=None))
    url = _parsed(call.url.join(answer.headers["Location"]))
    following = trail[-1] = replace(trail[-1], url=url)
    riskier = following.finding().risk > call.finding().risk
    obstacle = following.obstacle(context)
    if riskier and not obstacle:
        obstacle = "That needs a call of its own."
    if obstacle:
        raise ToolError(
            f"It answered {answer.status_code}, with a redirect to {following.url} "
            f"that was not followed. {obstacle}"
        )


async def _read(answer: httpx.Response, context: Context) -> Result:
    data, cut = await _body(answer, context)
    kind = answer.headers.get("Content-Type", "no type")
    details = f"{kind}; {cut}" if cut else kind
    remark = f"[{answer.status_code} {answer.reason_phrase}; {details}]"
    if (
        not _TEXT.search(kind)
        and ("Content-Type" in answer.headers or decode(data) is None)
        and data
    ):
        length = answer.headers.get("Content-Length", "")
        received = f"at least {size(len(data))}" if cut else size(len(data))
        total = size(int(length)) if length.isdecimal() else received
        text = f"({kind}, {total}: not text, so it is not shown.)"
    else:
        text = (
            context.redactor.redact_fragment(_decoded(data, answer))
            if cut
            else _decoded(data, answer)
        )
    return Result(text, ok=answer.status_code < 400, remark=remark)


def _decoded(data: bytes, answer: httpx.Response) -> str:
    return data.decode(answer.encoding or "utf-8", errors="replace")


async def _body(answer: httpx.Response, context: Context) -> tuple[bytes, str]:
    """The body as far as it arrives within the limits, and the reason if it was cut off.

    The body is decompressed here, because httpx would do so without a limit on its size.
    """
    packed = answer.headers.get("Content-Encoding") in ("gzip", "deflate")
    chunks: Any = answer.aiter_raw()
    data = bytearray()
    inflater = zlib.decompressobj(zlib.MAX_WBITS | 32)
    try:
        async with asyncio.timeout(context.seconds_left - 1), aclosing(chunks):
            async for chunk in chunks:
                data += inflater.decompress(chunk, _MOST_BYTES + 1) if packed else chunk
                if len(data) > _MOST_BYTES:
                    return bytes(data[:_MOST_BYTES]), f"cut off after {size(_MOST_BYTES)}"
    except TimeoutError:
        return bytes(data), f"cut off after {context.timeout:g} s"
    except (httpx.HTTPError, zlib.error) as error:
        return bytes(data), f"cut off: {error}"
    return bytes(data), ""
