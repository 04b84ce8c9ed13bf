"""API routes of the gate, where outside agents ask before they act."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.models import Autonomy
from runs.services.runs import gate


class GateCall(Input):
    workspace = serializers.CharField(source="workspace_id")
    thread = serializers.CharField(max_length=500)
    call_id = serializers.CharField(max_length=500)


class GateInput(GateCall):
    tool = serializers.CharField()
    args = serializers.DictField()
    wait = serializers.FloatField(
        min_value=0,
        max_value=gate.LONGEST_WAIT,
        required=False,
        help_text="How many seconds to wait for a person's decision.",
    )
    title = serializers.CharField(required=False, help_text="The title, if the thread is new.")
    autonomy = serializers.ChoiceField(
        Autonomy.choices, required=False, help_text="The autonomy level, if the thread is new."
    )


class GateResult(GateCall):
    ok = serializers.BooleanField(
        required=False, allow_null=True, help_text="Leave it out if the result is unknown."
    )
    output = serializers.CharField(required=False, allow_blank=True, trim_whitespace=False)


class GateAnswerSerializer(serializers.Serializer[Any]):
    decision = serializers.ChoiceField(["allow", "deny", "pending"])
    reason = serializers.CharField(allow_blank=True)
    args = serializers.DictField(help_text="The arguments to use. A person may have edited them.")
    approval = serializers.CharField(allow_null=True)
    run = serializers.CharField()
    reported = serializers.CharField(
        allow_null=True,
        help_text="Once the call's result has been reported: succeeded, failed or in_doubt.",
    )


class Gate(Endpoint):
    serializer_class = GateAnswerSerializer

    @extend_schema(request=GateInput)
    def post(self, request: Request) -> Response:
        """Ask before acting, and repeat the request to poll.

        The answer applies only to this call id with these arguments.
        """
        return self.answer(gate.ask(actor=self.actor, **self.body(GateInput)))


class Result(Endpoint):
    @extend_schema(request=GateResult, responses={204: None})
    def post(self, request: Request) -> Response:
        """Report the result of a call that was allowed."""
        gate.report(actor=self.actor, **self.body(GateResult))
        return Response(status=204)


class Withdraw(Endpoint):
    @extend_schema(request=GateCall, responses={204: None})
    def post(self, request: Request) -> Response:
        """Stop waiting, and close the call's card."""
        gate.withdraw(actor=self.actor, **self.body(GateCall))
        return Response(status=204)
