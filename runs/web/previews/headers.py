"""Which headers pass between a browser and a preview's server, and how they are rewritten."""

import re
from collections.abc import Iterable

from runs.web.previews.visit import Visit

Headers = list[tuple[str, str]]

_OF_ONE_CONNECTION = "connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade"
# With a forwarded host, a server would check the name that it is spared.
_NOT_FOR_THE_SERVER = re.compile(
    f"{_OF_ONE_CONNECTION}|host|cookie|expect|forwarded|x-forwarded-.*|x-real-ip|sec-websocket-.*"
)
# These reach beyond the preview's host, or give orders to a reverse proxy.
_NOT_FOR_THE_BROWSER = re.compile(
    f"{_OF_ONE_CONNECTION}|clear-site-data|strict-transport-security|alt-svc|x-accel-.*"
)
_HELIXS_COOKIE = re.compile(r"[\s=]*(__Host-)?helix_", re.IGNORECASE)


def for_the_server(visit: Visit) -> Headers:
    """Make the request look as if the browser were beside the server. It has no Host yet."""
    passed = []
    for name, value in visit.headers:
        if _NOT_FOR_THE_SERVER.fullmatch(name) or (name == "authorization" and visit.has_a_token):
            continue
        if name in ("origin", "referer"):
            if value != visit.origin and not value.startswith(f"{visit.origin}/"):
                continue
            value = f"http://{visit.inner_host}{value.removeprefix(visit.origin)}"
        passed.append((name, value))
    cookies = [each.strip() for each in visit.header("cookie").split(";")]
    if own := [each for each in cookies if each and not _HELIXS_COOKIE.match(each)]:
        passed.append(("cookie", "; ".join(own)))
    return passed


def for_the_browser(visit: Visit, given: Iterable[tuple[bytes, bytes]]) -> Headers:
    inner_origin = rf"^http://(localhost|127\.0\.0\.1|\[::1\]):{visit.preview.port}(?=[/?#]|$)"
    headers = [(name.decode(), value.decode("latin-1")) for name, value in given]
    is_chunked = any(name == "transfer-encoding" for name, _ in headers)
    passed = []
    for name, value in headers:
        if _NOT_FOR_THE_BROWSER.fullmatch(name) or (name == "content-length" and is_chunked):
            continue
        if name == "set-cookie":
            if _HELIXS_COOKIE.match(value):
                continue
            value = _for_this_host_only(value)
        elif name == "location":
            value = re.sub(inner_origin, visit.origin, value)
        passed.append((name, value))
    return [*passed, ("x-accel-buffering", "no")]  # so that nginx passes a stream on as it comes


def encoded(headers: Headers) -> list[tuple[bytes, bytes]]:
    return [(name.encode(), value.encode("latin-1")) for name, value in headers]


def _for_this_host_only(cookie: str) -> str:
    pair, *attributes = cookie.split(";")
    kept = [each for each in attributes if each.partition("=")[0].strip().lower() != "domain"]
    return ";".join([pair, *kept])
