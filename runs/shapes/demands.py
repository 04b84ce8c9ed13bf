"""What a rule or a promotion can require of a card, beyond one operator's approval."""

from collections.abc import Iterable
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field

Rank = Literal["operator", "owner", "admin"]
RANKS: tuple[Rank, ...] = get_args(Rank)  # lowest first
LONGEST_PERIOD = 366 * 24 * 3600  # seconds
Period = Annotated[int, Field(ge=1, le=LONGEST_PERIOD, strict=True)]


class Demands(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")

    role: Rank = Field("operator", title="Lowest role that may approve")
    approvers: Annotated[int, Field(ge=1, le=10, strict=True)] = Field(
        1, title="Approvers", description="How many different people must approve."
    )
    not_starter: bool = Field(False, title="Whoever started the run cannot approve")
    no_edit: bool = Field(False, title="The card does not offer an edit")
    card_seconds: Annotated[int, Field(ge=1, le=LONGEST_PERIOD, strict=True)] | None = Field(
        None, title="Seconds until the card expires"
    )

    @classmethod
    def strictest(cls, several: Iterable["Demands"]) -> "Demands":
        every = [NONE, *several]
        return cls(
            role=max((each.role for each in every), key=RANKS.index),
            approvers=max(each.approvers for each in every),
            not_starter=any(each.not_starter for each in every),
            no_edit=any(each.no_edit for each in every),
            card_seconds=min(filter(None, (each.card_seconds for each in every)), default=None),
        )

    def met_by(self, shown: "Demands") -> bool:
        """Whether an approval that was given under `shown` is good enough."""
        return (
            RANKS.index(shown.role) >= RANKS.index(self.role)
            and shown.approvers >= self.approvers
            and (shown.not_starter or not self.not_starter)
        )

    @property
    def who(self) -> str:
        """Describe who must approve. The text is empty if any one operator may."""
        if self.met_by(NONE):
            return ""
        people = (
            f"{self.approvers} different {self.role}s" if self.approvers > 1 else f"an {self.role}"
        )
        if self.not_starter:
            return f"{people} other than whoever started the run or edited the call"
        return people

    def stored(self) -> dict[str, object]:
        return self.model_dump(exclude_defaults=True)


NONE = Demands()
