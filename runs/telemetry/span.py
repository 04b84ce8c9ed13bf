"""A finished span, as plain data that needs no OpenTelemetry package."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from django.utils import timezone


@dataclass(frozen=True)
class Span:
    name: str
    trace: str  # the id of the top run
    parent: str  # the id of the row that the parent span describes, or ""
    own: str  # the id of the row that this span describes, or ""
    began: datetime
    attributes: Mapping[str, Any]
    error: str = ""
    is_client: bool = False
    ended: datetime = field(default_factory=timezone.now)
