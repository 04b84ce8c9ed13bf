"""API routes for a workspace's rules, their backtests, and suggested rules."""

from typing import Any

from drf_spectacular.utils import extend_schema, extend_schema_field, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.api.shapes import BlankAsNull, DemandsField, WordsField
from runs.api.simulation import SIMULATE, is_simulated
from runs.models import Rule, Ruling
from runs.models.base import RISK_CHOICES
from runs.policy.rules import describe
from runs.services.policy import rules, suggestions
from runs.services.policy.backtests import Backtest


class RuleInput(Input):
    ruling = serializers.ChoiceField(Ruling.choices)
    tool = serializers.CharField(help_text="A name, or * for any.")
    prefix = WordsField(required=False, help_text="A command's first words.")
    exact = serializers.BooleanField(required=False, help_text="No word may follow the prefix.")
    path = serializers.CharField(required=False, allow_blank=True)
    host = serializers.CharField(required=False, allow_blank=True)
    risk = serializers.ChoiceField(RISK_CHOICES, required=False)
    demands = DemandsField(required=False)
    promotion = serializers.DictField(required=False, allow_null=True)
    earned = serializers.BooleanField(required=False)
    expires_at = serializers.DateTimeField(required=False, allow_null=True)


class RuleSerializer(serializers.ModelSerializer[Rule]):
    demands = DemandsField()
    suspension = BlankAsNull()
    description = serializers.SerializerMethodField()

    class Meta:
        model = Rule
        fields = [
            "id",
            *RuleInput().fields,
            "suspension",
            "description",
            "created_by",
            "created_at",
        ]

    def get_description(self, rule: Rule) -> str:
        return describe(rule)


class ChangedCallSerializer(serializers.Serializer[Any]):
    call, run, tool, status, was, verdict = (serializers.CharField() for _ in range(6))
    args = serializers.DictField()


class BacktestSerializer(serializers.Serializer[Backtest]):
    cards_saved, rejected_allowed = serializers.IntegerField(), serializers.IntegerField()
    cards_added, denied = serializers.IntegerField(), serializers.IntegerField()
    calls = serializers.SerializerMethodField(
        help_text="Up to 100 changed calls, with rejected calls first."
    )

    @extend_schema_field(ChangedCallSerializer(many=True))
    def get_calls(self, found: Backtest) -> list[dict[str, Any]]:
        return [
            {"call": call.pk, "run": call.run_id, "was": call.verdict, "verdict": verdict}
            | {name: getattr(call, name) for name in ("tool", "args", "status")}
            for call, verdict in found.calls
        ]


class AddedRuleSerializer(RuleSerializer):
    backtest = BacktestSerializer()

    class Meta(RuleSerializer.Meta):
        fields = [*RuleSerializer.Meta.fields, "backtest"]


class SuggestionSerializer(serializers.Serializer[Any]):
    rule = RuleInput(help_text="To accept it, post it to the workspace's rules.")
    rules = RuleInput(
        many=True, help_text="All the suggested rules, one for each part of a command."
    )
    approvals = serializers.IntegerField()
    backtest = BacktestSerializer()


class Rules(Endpoint):
    queryset = Rule.objects.none()
    serializer_class = RuleSerializer
    ordering = ("created_at", "id")

    @extend_schema(responses=RuleSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        return self.page(rules.listing(actor=self.actor, workspace_id=id))

    @extend_schema(
        request=RuleInput,
        responses={201: AddedRuleSerializer, 200: BacktestSerializer},
        parameters=[SIMULATE],
    )
    def post(self, request: Request, id: str) -> Response:
        """Backtest a rule and save it. With `simulate`, the rule is only backtested."""
        given = [self.body(RuleInput)]
        if is_simulated(request):
            tried = rules.try_out(actor=self.actor, workspace_id=id, given=given)
            return Response(BacktestSerializer(tried.backtest).data)
        tried = rules.add(actor=self.actor, workspace_id=id, given=given)
        return self.answer(tried.rules[0], 201, backtest=BacktestSerializer(tried.backtest).data)


class OneRule(Endpoint):
    serializer_class = RuleSerializer

    def delete(self, request: Request, id: str) -> Response:
        rules.remove(actor=self.actor, rule_id=id)
        return Response(status=204)


class Suggestions(Endpoint):
    serializer_class = SuggestionSerializer

    @extend_schema(
        operation_id="workspaces_suggestions_list",
        responses=inline_serializer(
            "SuggestionList",
            {
                "results": SuggestionSerializer(many=True),
                "next": serializers.URLField(allow_null=True),
            },
        ),
    )
    def get(self, request: Request, id: str) -> Response:
        """The rules that approvals have earned."""
        found = suggestions.listing(actor=self.actor, workspace_id=id)
        return Response({"results": self.get_serializer(found, many=True).data, "next": None})


class CardSuggestion(Endpoint):
    serializer_class = SuggestionSerializer

    def get(self, request: Request, id: str) -> Response:
        """The rules that would always allow what this card asks about. 409 if there are none."""
        return self.answer(suggestions.for_card(actor=self.actor, approval_id=id))
