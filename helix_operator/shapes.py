"""The API's answers, as the client gives them."""

from datetime import datetime
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict

FINAL = ("completed", "failed", "cancelled")


class Shape(BaseModel):
    # Other fields are kept, so nothing that a newer server gives is lost.
    model_config = ConfigDict(frozen=True, extra="allow")


class Page(Shape):
    results: list[Any]
    next: str | None


class Account(Shape):
    username: str
    admin: bool


class CloneState(Shape):
    status: str  # `cloning`, `ready` or `failed`
    fetching: bool
    step: str | None
    percent: int | None
    error: str | None  # of the clone, or of the last fetch
    branch: str | None
    commit: str | None
    why_behind: str | None
    notes: list[str]


class Workspace(Shape):
    id: str
    name: str
    path: str
    clone: str | None = None
    clone_state: CloneState | None = None


class Connection(Shape):
    id: str
    name: str
    code_host: str | None = None  # github, gitlab or gitea
    address: str = ""


class ConnectionTest(Shape):
    ok: bool
    message: str


class Attachment(Shape):
    id: str
    name: str
    media_type: str
    size: int


class Task(Shape):
    id: str
    title: str
    status: str


class Progress(Shape):
    done: int = 0
    total: int = 0


class Model(Shape):
    name: str
    default: bool


class Agent(Shape):
    id: str
    name: str
    description: str
    instructions: str
    model: str
    tools: list[str]
    hosted: bool = False
    preset: str = ""
    command: list[str] | None = None  # only an admin is told


class Trigger(Shape):
    name: str
    goal: str
    runbook: str | None
    service: str
    agent: str
    draft: bool
    enabled: bool
    sender: str
    from_anyone: bool
    when: str
    key: str
    title: str
    secret: str = ""  # only when Helix has just made it


class Delivery(Shape):
    """An entry in a trigger's log of webhooks."""

    id: str
    outcome: str
    reason: str
    run: str | None
    title: str
    event: str
    person: str
    payload: Any = None  # only `get_delivery` gives it


class DeliveryTrial(Shape):
    """What would become of a delivery now."""

    passes: bool
    outcome: str
    reason: str
    key: str
    title: str
    run: str | None


class AgentTest(Shape):
    ok: bool
    message: str


class Context(Shape):
    """How full a model's context was at a run's last turn."""

    model: str
    tokens: int
    window: int


class PullRequest(Shape):
    url: str
    number: int
    repository: str
    branch: str
    base: str


class Run(Shape):
    id: str
    conversation: str
    title: str
    agent: str | None
    status: str
    tasks: list[Task]
    budget: dict[str, float]
    usage: dict[str, float]
    result: dict[str, Any] | None
    outcome: str | None = None
    progress: Progress = Progress()
    parent: str | None = None
    goal: str = ""
    planner: str = ""
    draft: str | None = None  # the id of the draft that it works in, once it has begun
    pull_request: PullRequest | None = None  # the one that its draft was pushed to
    context: Context | None = None
    input_tokens: int = 0
    cached_tokens: int = 0  # those of the input that were read from the provider's cache


class ReportedFile(Shape):
    path: str
    change: str
    added: int
    removed: int


class Report(Shape):
    summary: str
    changes: list[ReportedFile]
    verified: bool
    not_verified: list[str]
    usage: dict[str, float]
    whereabouts: str = ""  # for a run in a draft: where its changes are now
    pull_request: PullRequest | None = None
    ending: str = ""  # done, partial or blocked, if the planner finished the run


class Event(Shape):
    seq: int
    type: str
    at: datetime
    actor: str
    data: dict[str, Any]


class Change(Shape):
    path: str
    change: str
    diff: str
    old_path: str | None
    note: str | None


class Card(Shape):
    id: str
    run: str
    kind: str
    status: str
    digest: str
    choices: list[str]
    risk: str | None
    reasons: list[str]
    tool: str | None
    args: dict[str, Any] | None
    changes: list[Change]
    notes: list[str]
    detail: dict[str, Any]
    approvals_needed: int = 1
    conflicts: list[str] = []  # on a review: the files in which the draft and the folder conflict


class Commit(Shape):
    id: str
    author: str
    subject: str


class OpenDraft(Shape):
    id: str
    conversation: str
    workspace: str
    title: str
    size: int
    created_at: datetime


class Draft(Shape):
    """What an open draft has changed."""

    id: str
    changes: list[Change]
    commits: list[Commit]
    conflicts: list[str]


class Conversation(Shape):
    id: str
    workspace: str
    title: str
    draft: bool
    forked_from: str | None  # the id of a call
    agent: str = ""  # the one that its next goal gets
    model: str | None = None  # None: the default
    effort: str | None = None


class GateAnswer(Shape):
    decision: Literal["allow", "deny", "pending"]
    reason: str
    args: dict[str, Any]  # the arguments to use, which a person may have edited
    approval: str | None
    run: str
    reported: str | None = None  # succeeded, failed or in_doubt, once the call has been made

    @property
    def allowed(self) -> bool:
        return self.decision == "allow"
