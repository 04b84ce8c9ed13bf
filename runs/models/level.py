"""How much may happen without a person: autonomy levels, thresholds and service modes."""

from dataclasses import dataclass

from django.db import models


class Autonomy(models.TextChoices):
    """Lowest first."""

    ADVISORY = "advisory"
    SEMI = "semi"
    FULL = "full"

    def within(self, cap: str) -> "Autonomy":
        return Autonomy(min(self, cap, key=Autonomy.values.index))


class Threshold(models.TextChoices):
    """The highest risk that runs without a card at full autonomy. Lowest first."""

    WRITE = "write"
    EXTERNAL = "external"

    def within(self, cap: str) -> "Threshold":
        return Threshold(min(self, cap, key=Threshold.values.index))


@dataclass(frozen=True)
class Level:
    autonomy: Autonomy
    threshold: Threshold

    @property
    def runs_external(self) -> bool:
        """Whether external calls run without a card. The threshold matters only at full."""
        return self.autonomy == Autonomy.FULL and self.threshold == Threshold.EXTERNAL


class Mode(models.TextChoices):
    """How far a service may go. Lowest first."""

    OBSERVE_ONLY = "observe_only"
    SUGGEST = "suggest"
    APPROVAL_REQUIRED = "approval_required"
    GOVERNED_AUTO = "governed_auto"
