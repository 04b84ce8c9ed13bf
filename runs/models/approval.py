"""Cards, and the decisions that people make on them."""

from functools import cached_property

from django.conf import settings
from django.db import models
from django.utils import timezone

from runs.models.base import RISK_CHOICES, Record
from runs.models.call import Call
from runs.models.run import Run
from runs.shapes.card_details import BudgetDetail, CallDetail, PlanDetail, QuestionDetail
from runs.shapes.demands import Demands


class CardKind(models.TextChoices):
    PLAN = "plan"
    CALL = "call"
    QUESTION = "question"
    STUCK = "stuck"
    BUDGET = "budget"
    IN_DOUBT = "in_doubt"
    REVIEW = "review"


# The kinds of card on which a person consents to a call.
FOR_A_CALL = (CardKind.CALL, CardKind.REVIEW)


class CardStatus(models.TextChoices):
    PENDING = "pending"
    DECIDED = "decided"
    STALE = "stale"
    EXPIRED = "expired"
    CANCELLED = "cancelled"


class Choice(models.TextChoices):
    APPROVE = "approve"
    APPROVE_FOR_RUN = "approve_for_run"
    STEP_BY_STEP = "step_by_step"
    EDIT = "edit"
    REVISE = "revise"
    REJECT = "reject"
    ANSWER = "answer"
    EXTEND = "extend"
    HAPPENED = "happened"
    RETRY = "retry"
    STOP = "stop"
    BRANCH = "branch"
    PULL_REQUEST = "pull_request"
    DISCARD = "discard"


class Approval(Record):
    """A card: something for which a run needs a person. It keeps what that person was shown."""

    run = models.ForeignKey(Run, models.PROTECT, related_name="approvals")
    call = models.ForeignKey(Call, models.PROTECT, null=True, related_name="approvals")
    seq = models.PositiveIntegerField()
    kind = models.CharField(max_length=10, choices=CardKind)
    status = models.CharField(max_length=10, choices=CardStatus, default=CardStatus.PENDING)
    digest = models.CharField(max_length=64)
    choices = models.JSONField()
    risk = models.CharField(max_length=12, choices=RISK_CHOICES, blank=True)
    reasons = models.JSONField(default=list)
    tool = models.CharField(max_length=200, blank=True)
    args = models.JSONField(default=dict)
    change_set = models.CharField(max_length=64, blank=True)
    preview = models.CharField(max_length=64, blank=True)
    detail = models.JSONField(default=dict, help_text="What only its kind has.")
    created_at = models.DateTimeField(default=timezone.now)
    expires_at = models.DateTimeField(null=True)
    closed_at = models.DateTimeField(null=True)

    class Meta:
        indexes = [
            models.Index(fields=["status", "created_at"]),
            models.Index(fields=["status", "expires_at"]),
            models.Index(fields=["closed_at"]),
        ]
        constraints = [
            models.UniqueConstraint(
                fields=["run"], condition=models.Q(status="pending"), name="one_open_card"
            )
        ]

    def __str__(self) -> str:
        return f"{self.kind} card {self.tool}".strip()

    def get_absolute_url(self) -> str:
        return f"/runs/{self.run_id}/#card-{self.id}"

    @cached_property
    def call_detail(self) -> CallDetail:
        """The details of a call card or a review. For another kind, every field is empty."""
        return CallDetail.model_validate(self.detail)

    @property
    def plan_detail(self) -> PlanDetail:
        return PlanDetail.model_validate(self.detail)

    @property
    def budget_detail(self) -> BudgetDetail:
        return BudgetDetail.model_validate(self.detail)

    @property
    def question_detail(self) -> QuestionDetail:
        """The details of a question card. For a card of another kind, every field is empty."""
        return QuestionDetail.model_validate(self.detail)

    @property
    def demands(self) -> Demands:
        return self.call_detail.demands

    def demands_for(self, choice: str | None = None) -> Demands:
        """A review may demand more for a pull request. None stands for what has been chosen."""
        if (stricter := self.call_detail.pull_request_demands) is None:
            return self.demands
        chosen = [choice] if choice else [decision.choice for decision in self.decisions.all()]
        return stricter if Choice.PULL_REQUEST in chosen else self.demands


class Decision(Record):
    approval = models.ForeignKey(Approval, models.PROTECT, related_name="decisions")
    seq = models.PositiveIntegerField(help_text="Of its event.")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    actor = models.CharField(max_length=200, help_text="The name, which outlives the account.")
    choice = models.CharField(max_length=20, choices=Choice)
    digest = models.CharField(max_length=64)
    comment = models.TextField(blank=True)
    args = models.JSONField(null=True)
    budget = models.JSONField(null=True)
    at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ["at"]

    def __str__(self) -> str:
        return f"{self.actor}: {self.choice}"
