"""What the models share."""

import secrets
import time
from itertools import product

from django.db import models
from django.utils import timezone

from tools.core.risk import Risk

RISK_CHOICES = [(risk.value, risk.value) for risk in Risk]
_PAIRS = list(map("".join, product("0123456789abcdefghijklmnopqrstuv", repeat=2)))


def new_id() -> str:
    """Twenty characters that sort by time, which keeps new rows together in an index."""
    bits = time.time_ns() // 1_000_000 << 52 | secrets.randbits(52)
    return "".join([_PAIRS[bits >> shift & 1023] for shift in range(90, -1, -10)])


class Record(models.Model):
    id = models.CharField(primary_key=True, max_length=20, default=new_id, editable=False)

    class Meta:
        abstract = True


class Expiring(Record):
    expires_at = models.DateTimeField(null=True)

    class Meta:
        abstract = True

    @property
    def has_expired(self) -> bool:
        return self.expires_at is not None and self.expires_at <= timezone.now()
