"""A workspace's rules."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.api.shapes import DemandsField, WordsField
from runs.models import Rule, Ruling
from runs.models.base import RISK_CHOICES
from runs.policy.rules import describe
from runs.services import rules


class RuleInput(Input):
    ruling = serializers.ChoiceField(Ruling.choices)
    tool = serializers.CharField(help_text="A name, or * for any.")
    prefix = WordsField(required=False, help_text="A command's first words.")
    path = serializers.CharField(required=False, allow_blank=True)
    host = serializers.CharField(required=False, allow_blank=True)
    risk = serializers.ChoiceField(RISK_CHOICES, required=False)
    demands = DemandsField(required=False)
    expires_at = serializers.DateTimeField(required=False, allow_null=True)


class RuleSerializer(serializers.ModelSerializer[Rule]):
    demands = DemandsField()
    description = serializers.SerializerMethodField()

    class Meta:
        model = Rule
        fields = ["id", *RuleInput().fields, "description", "created_by", "created_at"]

    def get_description(self, rule: Rule) -> str:
        return describe(rule)


class Rules(Endpoint):
    queryset = Rule.objects.none()
    serializer_class = RuleSerializer
    ordering = ("created_at", "id")

    @extend_schema(responses=RuleSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        return self.page(rules.listing(actor=self.actor, workspace_id=id))

    @extend_schema(request=RuleInput, responses={201: RuleSerializer})
    def post(self, request: Request, id: str) -> Response:
        return self.answer(
            rules.add(actor=self.actor, workspace_id=id, **self.body(RuleInput)), 201
        )


class OneRule(Endpoint):
    serializer_class = RuleSerializer

    def delete(self, request: Request, id: str) -> Response:
        rules.remove(actor=self.actor, rule_id=id)
        return Response(status=204)
