"""Calls, their results, and the idempotency keys that they hold."""

from collections.abc import Sequence
from enum import Enum, StrEnum, auto
from typing import Any

from django.db import models
from django.utils import timezone

from runs.models.attachment import WithAttachments
from runs.models.base import RISK_CHOICES, Record
from runs.models.run import Run
from runs.models.task import Task
from runs.models.turn import Turn
from tools.base import Effect
from tools.core.text import gist_of, with_remark


class CallStatus(models.TextChoices):
    PROPOSED = "proposed"
    WAITING = "waiting"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    DENIED = "denied"
    REJECTED = "rejected"
    SUPERSEDED = "superseded"
    IN_DOUBT = "in_doubt"
    CANCELLED = "cancelled"


OPEN_CALL = (CallStatus.PROPOSED, CallStatus.WAITING, CallStatus.RUNNING)


class CallKind(models.TextChoices):
    TOOL = "tool"
    CHECK = "check"  # a task's check, which the controller proposes
    EVIDENCE = "evidence"  # a promotion's check, which the controller proposes too
    MERGE = "merge"  # it brings a draft into the workspace, when the planner has finished
    CONTROL = "control"  # a call that acts on the run itself, such as `helix_plan`
    # Those of a hosted agent's run:
    AGENT = "agent"  # it starts the agent's program
    PERMISSION = "permission"  # the agent asks if it may make a call, or connects to a host
    REPORTED = "reported"  # the agent says that it has made this call itself
    OBSERVED = "observed"  # what Helix found changed in the draft


# The kinds of call that the controller adds on behalf of a planner's call.
AIDS = (CallKind.CHECK, CallKind.EVIDENCE, CallKind.MERGE)
# The kinds that only record what a hosted agent did. Helix neither judges nor runs them.
RECORDS = (CallKind.REPORTED, CallKind.OBSERVED)


class Spared(models.TextChoices):
    """What let a call go without the card that it would have had."""

    REHEARSAL = "rehearsal"
    RULE = "rule"


class Phase(Enum):
    """How far along the pipeline a call is, and so where a driver takes it up."""

    PROPOSED = auto()  # it has yet to be previewed and judged
    PREVIEWED = auto()  # its change set is known, and nothing is applied
    COMMITTED = auto()  # its intent is stored, so it may have taken effect
    FINISHED = auto()


class DecidedBy(StrEnum):
    """What gave a call its verdict."""

    GRANTS = "grants"
    RULE = "rule"  # `Call.decided_by` adds the ids of the rules
    PROTECTION = "protection"  # of Helix's own data, and of read-only places
    REJECTION = "rejection"  # an earlier one in the run
    RISK = "risk"
    LEVEL = "level"
    PROMOTION = "promotion"
    EVIDENCE = "evidence"
    CAPABILITY = "capability"
    PRIVATE_FILES = "private files"
    CHANGE = "change"  # the call was edited, or its card went stale
    SANDBOX = "sandbox"
    PLAN = "plan"
    NO_PLAN = "no plan"
    CODE = "code"
    NO_EFFECT = "no effect"
    EDIT = "edit"
    DRAFT = "draft"  # it only changes a draft
    REVIEW = "review"  # it brings a draft into the workspace
    KEY = "key"  # another call has the same idempotency key

    def stored(self, rule_ids: Sequence[str] = ()) -> str:
        return f"{self} {', '.join(rule_ids)}".strip()[:100]

    @classmethod
    def from_stored(cls, stored: str) -> "DecidedBy":
        return cls.RULE if stored.partition(" ")[0] == cls.RULE else cls(stored)


class Call(Record):
    """One proposed use of a tool."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="calls", db_index=False)
    task = models.ForeignKey(Task, models.PROTECT, null=True, related_name="calls")
    turn = models.ForeignKey(Turn, models.PROTECT, null=True, related_name="calls", db_index=False)
    number = models.PositiveIntegerField()
    position = models.PositiveIntegerField(
        help_text="The number of the proposal that it serves. An edit, a check and a retry "
        "after doubt share their origin's, and go before it."
    )
    seq = models.PositiveIntegerField(default=0, help_text="Of its first event.")
    kind = models.CharField(max_length=10, choices=CallKind, default=CallKind.TOOL)
    ref = models.CharField(max_length=200, blank=True, help_text="The planner's own id for it.")
    tool = models.CharField(max_length=200)
    args = models.JSONField(default=dict)
    flaw = models.TextField(blank=True, help_text="Why the planner's words were no usable call.")
    is_retry = models.BooleanField(default=False, help_text="Until the budget is charged for it.")
    not_before = models.DateTimeField(null=True)

    status = models.CharField(max_length=12, choices=CallStatus, default=CallStatus.PROPOSED)
    note = models.TextField(blank=True, help_text="What a person did with it, for the planner.")
    risk = models.CharField(max_length=12, choices=RISK_CHOICES, blank=True)
    reasons = models.JSONField(default=list)
    fingerprint = models.CharField(max_length=32, blank=True, help_text="Equal for a repeat.")
    key = models.TextField(blank=True, help_text="A capability's idempotency key.")
    subject = models.JSONField(null=True, help_text="The call as rules see it.")
    facts = models.JSONField(null=True, help_text="All that the verdict was a function of.")
    verdict = models.CharField(max_length=10, blank=True)
    decided_by = models.CharField(max_length=100, blank=True, help_text="A rule, the level, ...")
    why = models.TextField(blank=True, help_text="The verdict's reason.")
    spared = models.CharField(max_length=10, choices=Spared, blank=True)
    ask_again = models.TextField(blank=True, help_text="Why a person has to look once more.")
    consent = models.ForeignKey(
        "runs.Approval",
        models.PROTECT,
        null=True,
        related_name="+",
        db_index=False,
        help_text="The card on which it was approved, or made by an edit.",
    )
    effect = models.CharField(max_length=15, blank=True, help_text="Set with its intent.")
    change_set = models.CharField(max_length=64, blank=True)
    preview = models.CharField(max_length=64, blank=True)
    applied_at = models.DateTimeField(null=True)
    tally = models.JSONField(
        null=True, help_text="Its applied changes, unless they are all caches."
    )
    mark = models.CharField(max_length=16, blank=True, help_text="Equal for the same result.")
    proves = models.CharField(
        max_length=32, blank=True, help_text="For evidence: its command, and the state it met."
    )
    checked_at = models.DateTimeField(null=True, help_text="When it met that state.")
    grounds = models.JSONField(null=True, help_text="Of a promotion; set with its intent.")
    hosts = models.JSONField(null=True, help_text="Each that it reached, or was refused.")
    missing_connection = models.CharField(
        max_length=300, blank=True, help_text="The git server that it had no connection for."
    )
    undone_at = models.DateTimeField(null=True)

    seconds = models.FloatField(default=0, help_text="Of work, not of waiting.")
    created_at = models.DateTimeField(default=timezone.now)
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["run", "position", "number"]),
            models.Index(fields=["run", "mark"]),
            models.Index(fields=["run", "seq"]),
            models.Index(
                fields=["proves"], condition=models.Q(checked_at__isnull=False), name="evidence"
            ),
            models.Index(
                fields=["run", "applied_at"],
                condition=models.Q(tally__isnull=False),
                name="changing_calls",
            ),
            models.Index(
                fields=["run", "position"], condition=models.Q(finished_at=None), name="open_calls"
            ),
        ]

    def __str__(self) -> str:
        return f"{self.tool} (call {self.number})"

    @property
    def phase(self) -> Phase:
        if self.finished_at:
            return Phase.FINISHED
        if self.effect:
            return Phase.COMMITTED
        return Phase.PREVIEWED if self.change_set and self.subject is not None else Phase.PROPOSED

    @property
    def decider(self) -> DecidedBy | None:
        return DecidedBy.from_stored(self.decided_by) if self.decided_by else None

    @property
    def tried_hosts(self) -> list[dict[str, Any]]:
        return self.hosts or []

    @property
    def shown_tool(self) -> str:
        return self.kind if self.kind in (*AIDS, CallKind.CONTROL) else self.tool

    @property
    def gist(self) -> str:
        if self.kind == CallKind.MERGE:
            return gist_of({"text": self.args.get("summary", "")})
        return gist_of(self.args)

    @property
    def waited(self) -> float:
        """The seconds that the call spent waiting: at a card, asleep or paused."""
        if not (self.started_at and self.finished_at):
            return 0
        return max((self.finished_at - self.started_at).total_seconds() - self.seconds, 0)

    @property
    def pushes(self) -> bool:
        """Whether it is a merge that has begun to make a pull request."""
        return self.kind == CallKind.MERGE and self.effect == Effect.IDEMPOTENT

    @property
    def by_model(self) -> bool:
        return self.turn_id is not None

    def last_result(self) -> str:
        """The text of its last observation, or "" if it has none."""
        seen = self.observations.last()
        return seen.text if seen else ""

    def note_or_result(self) -> str:
        """How it ended. A call that was rejected or dropped has a note in place of a result."""
        return self.note or self.last_result()


class Observation(WithAttachments):
    """The result of one attempt at a call."""

    call = models.ForeignKey(Call, models.PROTECT, related_name="observations")
    ok = models.BooleanField()
    output = models.TextField(blank=True)
    remark = models.TextField(blank=True, help_text="What Helix has to say about the output.")
    exit_code = models.IntegerField(null=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return "ok" if self.ok else "failed"

    @property
    def text(self) -> str:
        return with_remark(self.output, self.remark)


class Claim(models.Model):
    """Which call has taken a capability's idempotency key."""

    key = models.CharField(primary_key=True, max_length=64, help_text="With workspace and tool.")
    call = models.ForeignKey(Call, models.PROTECT, related_name="+", db_index=False)

    def __str__(self) -> str:
        return self.key
