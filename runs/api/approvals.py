"""API routes for reading and deciding cards."""

from typing import Any

import django_filters
from django.db.models import Q, QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.api.shapes import BlankAsNull, BudgetField, DemandsField, FileChangeSerializer
from runs.data import storage
from runs.models import Approval, CardKind, CardStatus, Choice, Decision, Run
from runs.services.access import find, visible
from runs.services.runs import deciding
from runs.services.system import restores


class DecisionSerializer(serializers.ModelSerializer[Decision]):
    class Meta:
        model = Decision
        fields = ["actor", "choice", "comment", "args", "budget", "at"]


class ApprovalSerializer(serializers.ModelSerializer[Approval]):
    risk = BlankAsNull()
    tool = BlankAsNull()
    changes = serializers.SerializerMethodField()
    notes = serializers.SerializerMethodField(
        help_text="Summaries of changes that have no diff, and warnings."
    )
    output = serializers.SerializerMethodField(help_text="The output of the rehearsal.")
    forecast = serializers.CharField(
        source="detail.forecast.text", default="", help_text="The tool's own preview."
    )
    demands = DemandsField(source="detail.demands", default=dict)
    approvals_needed = serializers.SerializerMethodField(
        help_text="How many more approvals the card needs. It is 0 once the card is closed."
    )
    conflicts = serializers.SerializerMethodField(
        help_text="On a review: the files in which the draft and the folder conflict."
    )
    decisions = DecisionSerializer(many=True)

    class Meta:
        model = Approval
        fields = [
            *("id", "run", "call", "kind", "status", "digest", "choices", "risk", "reasons"),
            *(
                "tool",
                "args",
                "changes",
                "conflicts",
                "notes",
                "output",
                "forecast",
                "detail",
                "demands",
                "approvals_needed",
                "decisions",
            ),
            *("created_at", "expires_at", "closed_at"),
        ]

    @extend_schema_field(FileChangeSerializer(many=True))
    def get_changes(self, card: Approval) -> Any:
        return FileChangeSerializer(storage.preview(card.preview).files, many=True).data

    def get_conflicts(self, card: Approval) -> list[str]:
        review = card.call_detail.review
        return review.conflicts if review else []

    def get_approvals_needed(self, card: Approval) -> int:
        return deciding.approvals_needed(card) if card.status == CardStatus.PENDING else 0

    def get_output(self, card: Approval) -> str:
        return storage.preview(card.preview).output

    def get_notes(self, card: Approval) -> list[str]:
        return list(
            filter(None, [*storage.preview(card.preview).notes, restores.caution_for(card)])
        )


class ApprovalFilter(django_filters.FilterSet):  # type: ignore[misc]
    run = django_filters.CharFilter(
        method="of_family", help_text="The cards of this run and of its child runs."
    )
    status = django_filters.ChoiceFilter(choices=CardStatus.choices)
    kind = django_filters.ChoiceFilter(choices=CardKind.choices)

    def of_family(self, cards: QuerySet[Approval], name: str, run_id: str) -> QuerySet[Approval]:
        family = Run.objects.filter(Q(pk=run_id) | Q(parent=run_id) | Q(root=run_id))
        return cards.filter(run__in=family)


class Approvals(Endpoint):
    queryset = Approval.objects.none()
    serializer_class = ApprovalSerializer
    filterset_class = ApprovalFilter
    ordering = ("created_at", "id")

    @extend_schema(operation_id="approvals_list", responses=ApprovalSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.page(visible(self.actor, Approval).prefetch_related("decisions", "run"))


class OneApproval(Endpoint):
    serializer_class = ApprovalSerializer

    def get(self, request: Request, id: str) -> Response:
        return self.answer(find(self.actor, Approval, id))


class LineNoteInput(Input):
    path = serializers.CharField(trim_whitespace=False)
    line = serializers.IntegerField()
    text = serializers.CharField(trim_whitespace=False)


class DecisionInput(Input):
    choice = serializers.ChoiceField(Choice.choices)
    digest = serializers.CharField()
    comment = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)
    args = serializers.DictField(required=False, help_text="For `edit`: all the arguments.")
    budget = BudgetField(required=False, help_text="For `extend`: new totals.")
    paths = serializers.ListField(
        child=serializers.CharField(trim_whitespace=False),
        required=False,
        help_text="For `approve` on a review: apply only these files.",
    )
    branch = serializers.CharField(
        required=False, help_text="For `branch` and `pull_request`: the branch's name."
    )
    notes = LineNoteInput(many=True, required=False, help_text="For `revise` on a review.")
    approvals_needed = serializers.IntegerField(
        source="needed_as_shown",
        required=False,
        help_text="The card's `approvals_needed` when you read it. If that was above 1 and "
        "yours would now be the last approval, the answer is 409.",
    )


class Decide(Endpoint):
    serializer_class = ApprovalSerializer

    @extend_schema(request=DecisionInput)
    def post(self, request: Request, id: str) -> Response:
        """Decide a card. It stays pending while it needs more approvers.

        The answer is 409 if the card is already decided, or if the digest differs.
        """
        decision = self.body(DecisionInput)
        return self.answer(deciding.decide(actor=self.actor, approval_id=id, **decision))
