"""The API route that asks the policy about a call."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.models import Autonomy, Ruling, Threshold
from runs.models.base import RISK_CHOICES
from runs.services.policy import checking


class CheckInput(Input):
    workspace = serializers.CharField(source="workspace_id")
    autonomy = serializers.ChoiceField(Autonomy.choices, required=False)
    threshold = serializers.ChoiceField(Threshold.choices, required=False)
    tool = serializers.CharField()
    args = serializers.DictField()
    dialect = serializers.CharField(
        required=False, help_text="For `sql`: the dialect to assume, in place of a database."
    )


class OpinionSerializer(serializers.Serializer[Any]):
    risk = serializers.ChoiceField(RISK_CHOICES)
    verdict = serializers.ChoiceField(Ruling.choices)
    reasons = serializers.ListField(child=serializers.CharField())


class PolicyCheck(Endpoint):
    serializer_class = OpinionSerializer

    @extend_schema(request=CheckInput)
    def post(self, request: Request) -> Response:
        """Return a call's risk and verdict, from parsing alone. Nothing is run."""
        return self.answer(checking.check(actor=self.actor, **self.body(CheckInput)))
