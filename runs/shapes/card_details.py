"""What each kind of card holds in `Approval.detail`. A card's digest covers it."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel

from helix_operator.receipts import Proof
from runs.shapes.demands import NONE, Demands
from runs.shapes.promotion_terms import OutcomeCheck
from tools.base import PrivateFiles
from tools.changes.draft_facts import ReviewFacts, StoredChanges, UnreviewedChanges
from tools.core.risk import Risk


class Detail(BaseModel):
    def stored(self) -> dict[str, Any]:
        return self.model_dump(mode="json")


class OfferedRule(BaseModel):
    """A rule that `approve_for_run` would add."""

    prefix: list[str]
    risk: Risk
    text: str


class ShownForecast(BaseModel):
    text: str
    essence: str  # a hash of what must still be the same after the approval


class PromotionBasis(BaseModel):
    """What a promotion rests on, and which checks are to follow it."""

    state: str = ""  # a hash of the workspace
    evidence: Sequence[Proof] = ()
    outcomes: Sequence[OutcomeCheck] = ()


class CallDetail(Detail):
    paths: list[str] = []  # the paths that the call changes
    pins: dict[str, str] = {}  # the hashes of the files that an unrehearsed command names
    rules: list[OfferedRule] = []
    unconfined: str = ""  # why it would run without a sandbox
    forecast: ShownForecast | None = None
    connections: list[str] = []  # the connections that the run uses for the first time
    dangerous: bool = False  # the call is destructive, even if its risk says `secret`
    demands: Demands = NONE
    promotion: PromotionBasis | None = None
    private_files: PrivateFiles | None = None
    previewed: bool = False  # the card shows the call's whole effect, which may be empty
    through_gateway: bool = False  # it can reach only these hosts:
    hosts: list[str] = []
    package_sources: list[str] = []  # those of them that it gets for being an install
    draft: UnreviewedChanges | None = None  # for a call that leaves a draft
    review: ReviewFacts | None = None  # for the call that merges one
    pull_request_demands: Demands | None = None  # if that choice of a review demands more

    @property
    def stored_changes(self) -> list[StoredChanges]:
        """The change sets that it names, beside the card's own."""
        unreviewed = [self.draft.changes] if self.draft else []
        return [*unreviewed, *(self.review.stored_changes if self.review else ())]

    def stored(self) -> dict[str, Any]:
        """Return the JSON to store, without the empty values."""
        values = super().stored() | {"demands": self.demands.stored()}
        return {key: value for key, value in values.items() if value}


class LineNote(BaseModel):
    path: str
    line: int  # in the draft's version of the file
    text: str


class ReviewChoices(BaseModel):
    """What a decision on a review says beside its choice. It is stored as `Decision.args`."""

    paths: list[str] | None = None  # for `approve`. None stands for the whole diff
    branch: str | None = None  # for `branch` and `pull_request`
    notes: list[LineNote] | None = None  # for `revise`


class ShownCall(BaseModel):
    """A call that a plan already knows."""

    tool: str
    args: dict[str, Any]
    final: bool = True  # false if an argument depends on an output that is not there yet
    authority: Demands | None = None  # who must approve, if the call is a promotion
    risk: Risk
    fingerprint: str = ""  # empty unless its arguments are final
    cautions: list[str] = []  # what it can reach as things are, and whether it outlives its call
    advice: str = ""  # why it cannot work as things are
    missing_connection: str = ""  # the git server that it has no connection for


class ShownTask(BaseModel):
    id: str
    title: str
    done_when: str
    needs: list[str]
    check: str
    check_options: dict[str, Any] = {}  # its arguments other than the command
    risk: Risk
    calls: list[ShownCall]
    agent: str = ""
    news: str = ""  # "added", "changed", or empty if the task is as it was
    asks: str = ""  # why one of the task's calls would ask at this level

    @property
    def check_arguments(self) -> dict[str, Any]:
        return {"command": self.check, **self.check_options} if self.check else {}

    @property
    def fingerprints(self) -> list[str]:
        return [call.fingerprint for call in self.calls if call.fingerprint]


class PlanDetail(Detail):
    tasks: list[ShownTask]
    dropped: list[str]  # the titles of open tasks that the new plan leaves out


class BudgetDetail(Detail):
    spent: list[str]  # the keys of the limits that are reached
    budget: dict[str, int | float]
    usage: dict[str, int | float]


class QuestionDetail(Detail):
    objection: str = ""  # the critic's objection, if the question is whether to overrule it

    def stored(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)
