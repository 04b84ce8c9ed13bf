"""What passes between a hosted agent's keeper and its run's driver.

The keeper numbers each piece of news. The driver says up to which number it has recorded them, so
news is neither lost nor recorded twice when a run changes drivers.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from tools.core.attached import Attached


class SessionOpened(BaseModel):
    kind: Literal["opened"] = "opened"
    session: str
    is_loaded: bool  # it is the earlier session, and the agent remembers its work


class Said(BaseModel):
    kind: Literal["said"] = "said"
    text: str
    reasoning: str


class Step(BaseModel):
    """The agent's own word on one of its tool calls."""

    kind: Literal["step"] = "step"
    id: str
    tool: str  # Helix's name for that kind of tool
    args: dict[str, Any]
    ok: bool | None = None  # None while it runs
    output: str = ""


class PlanItem(BaseModel):
    title: str
    status: str  # pending, in_progress, completed or cancelled


class Planned(BaseModel):
    kind: Literal["planned"] = "planned"
    items: list[PlanItem]


class Spent(BaseModel):
    """What the relay counted for one request."""

    kind: Literal["spent"] = "spent"
    model: str
    window: int
    input_tokens: int
    cached_tokens: int
    output_tokens: int
    cost_usd: float
    warnings: list[str]


class WantsModel(BaseModel):
    kind: Literal["model"] = "model"


class WantsPermission(BaseModel):
    kind: Literal["permission"] = "permission"
    id: str = ""  # that of the step which it is for
    tool: str
    args: dict[str, Any]


class WantsHost(BaseModel):
    kind: Literal["host"] = "host"
    host: str  # name:port


class TurnEnded(BaseModel):
    kind: Literal["ended"] = "ended"
    summary: str  # the last thing that it said
    was_cut_short: bool


Report = SessionOpened | Said | Step | Planned | Spent
# After one of these, the agent waits for the driver.
Wait = WantsModel | WantsPermission | WantsHost | TurnEnded
News = Annotated[Report | Wait, Field(discriminator="kind")]


class Prompt(BaseModel):
    id: str  # it is given to the agent only once, however often it is sent
    text: str
    background: str = ""  # goes first, unless the session already knows the work
    images: list[Attached] = []


class Instructions(BaseModel):
    heard: int = 0  # the number of the last news that is recorded
    answers: dict[int, bool] = {}  # by the number of the news that asked
    prompt: Prompt | None = None
    interrupt: str = ""  # the id of a prompt whose turn should end now
    hosts: list[str] = []  # all that it may reach
    hold: bool = False  # freeze it, and answer at once


class Heard(BaseModel):
    """The news after `Instructions.heard`, up to the first for which the agent waits."""

    news: list[tuple[int, News]] = []
    is_gone: bool = False  # its process has ended, and there is no more news
