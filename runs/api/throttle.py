"""How much one user may ask of the API in a minute."""

import time

from django.conf import settings
from django.core.cache import cache
from rest_framework.permissions import SAFE_METHODS
from rest_framework.request import Request
from rest_framework.throttling import BaseThrottle

_WINDOW = 60
_READS_PER_WRITE = 4


class PerUser(BaseThrottle):
    """Counts requests by minute. DRF's throttles would copy all recent requests each time."""

    def allow_request(self, request: Request, view: object) -> bool:
        reads = request.method in SAFE_METHODS
        key = f"rate:{request.user.pk}:{reads}:{int(time.time() // _WINDOW)}"
        cache.add(key, 0, 2 * _WINDOW)
        limit: int = settings.HELIX_API_RATE * (_READS_PER_WRITE if reads else 1)
        return cache.incr(key) <= limit

    def wait(self) -> float:
        return _WINDOW - time.time() % _WINDOW
