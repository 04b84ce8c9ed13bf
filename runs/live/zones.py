"""The reader's time zone, which static/helix/js/zone.js puts in a cookie.

Pages and their sockets write times in this zone. The API's times are always UTC.
"""

from collections.abc import Callable, Mapping
from datetime import UTC, tzinfo
from functools import cache
from zoneinfo import ZoneInfo, available_timezones

from django.http import HttpRequest, HttpResponse
from django.utils import timezone

COOKIE = "helix_zone"

Handler = Callable[[HttpRequest], HttpResponse]

_known_zones = cache(available_timezones)


def zone_in(cookies: Mapping[str, str]) -> tzinfo:
    """Return the zone that the cookie names, or UTC if it is missing or names no zone."""
    name = cookies.get(COOKIE, "")
    return ZoneInfo(name) if name in _known_zones() else UTC


def use_readers_zone(get_response: Handler) -> Handler:
    def middleware(request: HttpRequest) -> HttpResponse:
        is_api = request.path_info.startswith("/api/")
        with timezone.override(UTC if is_api else zone_in(request.COOKIES)):
            return get_response(request)

    return middleware
