"""The five risk classes, and the reasons that go with them."""

from dataclasses import dataclass
from enum import StrEnum


class Risk(StrEnum):
    """Lowest first. Members compare by rank, so `max` gives the highest."""

    SAFE = "safe"
    WRITE = "write"
    EXTERNAL = "external"
    DESTRUCTIVE = "destructive"
    SECRET = "secret"

    @property
    def always_asks(self) -> bool:
        return self >= Risk.DESTRUCTIVE

    def __lt__(self, other: str) -> bool:
        return _RANK[self] < _RANK[other]

    def __le__(self, other: str) -> bool:
        return _RANK[self] <= _RANK[other]

    def __gt__(self, other: str) -> bool:
        return _RANK[self] > _RANK[other]

    def __ge__(self, other: str) -> bool:
        return _RANK[self] >= _RANK[other]


_RANK: dict[str, int] = {risk: rank for rank, risk in enumerate(Risk)}


@dataclass(frozen=True)
class Finding:
    """A risk and its reason. The reason follows the name of its subject, as in "deletes files"."""

    risk: Risk
    reason: str
