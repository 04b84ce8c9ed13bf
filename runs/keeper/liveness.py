"""Telling whether a keeper has died, and so all that it kept."""

import errno
import socket
from datetime import datetime, timedelta

from django.conf import settings
from django.utils import timezone

from runs.keeper import protocol


def expiry() -> datetime:
    """The end of a lease that is renewed now."""
    return timezone.now() + timedelta(seconds=settings.HELIX_LEASE_SECONDS)


def is_lost(keeper: str, machine: str, expires_at: datetime) -> bool:
    """On this machine, there is no need to wait for the lease."""
    return expires_at < timezone.now() or (machine == socket.gethostname() and _refuses(keeper))


def _refuses(keeper: str) -> bool:
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(protocol.socket_of(keeper))) == errno.ECONNREFUSED
