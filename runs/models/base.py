"""What the models share."""

import base64
import secrets
import time

from django.db import models

from tools.risk import Risk

RISK_CHOICES = [(risk.value, risk.value) for risk in Risk]


def new_id() -> str:
    """Twenty characters that sort by time, which keeps new rows together in an index."""
    bits = (time.time_ns() // 1_000_000).to_bytes(6) + secrets.token_bytes(7)
    return base64.b32hexencode(bits).decode().lower()[:20]


class Record(models.Model):
    id = models.CharField(primary_key=True, max_length=20, default=new_id, editable=False)

    class Meta:
        abstract = True
