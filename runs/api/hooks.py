"""API routes for senders' webhooks, and for the log of their deliveries."""

from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.api.runs import RunSerializer
from runs.models import DeliveryOutcome, HookDelivery
from runs.senders.base import Post
from runs.services.access import find
from runs.services.hooks import log, receiving, retrying


class DeliverySerializer(serializers.ModelSerializer[HookDelivery]):
    class Meta:
        model = HookDelivery
        fields = [
            *("id", "outcome", "reason", "status", "run", "title", "event", "delivery_id"),
            *("person", "retried_by", "times", "created_at"),
        ]


class WholeDeliverySerializer(DeliverySerializer):
    class Meta(DeliverySerializer.Meta):
        fields = [*DeliverySerializer.Meta.fields, "payload"]


class NotStartedSerializer(serializers.Serializer[Any]):
    outcome = serializers.ChoiceField(DeliveryOutcome.choices)
    detail = serializers.CharField(source="reason")
    run = serializers.CharField(source="run_id", allow_null=True, help_text="The earlier run.")
    delivery = serializers.CharField(source="pk", help_text="Its id in the log.")


class DeliveryTrialInput(Input):
    """Expressions to try in place of the trigger's own."""

    when = serializers.CharField(required=False, allow_blank=True)
    key = serializers.CharField(required=False, allow_blank=True)
    title = serializers.CharField(required=False, allow_blank=True)


class DeliveryTrialSerializer(serializers.Serializer[Any]):
    passes = serializers.BooleanField(help_text="Whether the payload passes the filter.")
    outcome = serializers.ChoiceField(DeliveryOutcome.choices)
    reason = serializers.CharField()
    key = serializers.CharField(allow_blank=True)
    title = serializers.CharField(allow_blank=True)
    run = serializers.CharField(source="run.pk", allow_null=True, default=None)


_ANSWERS = {202: RunSerializer, 200: NotStartedSerializer}


def _answer(delivery: HookDelivery) -> Response:
    if delivery.outcome == DeliveryOutcome.STARTED:
        return Response(RunSerializer(delivery.run).data, 202)
    return Response(NotStartedSerializer(delivery).data)


class Hook(Endpoint):
    # Each sender authenticates in its own way, and the service checks that.
    authentication_classes = []
    permission_classes = [AllowAny]
    throttle_classes = []

    @extend_schema(request=OpenApiTypes.OBJECT, responses=_ANSWERS, auth=[])
    def post(self, request: Request, name: str) -> Response:
        """A sender's delivery. The answer is 200 if it was filtered out or seen before."""
        return _answer(receiving.receive(name=name, post=Post(request.headers, request.body)))


class Deliveries(Endpoint):
    queryset = HookDelivery.objects.none()
    serializer_class = DeliverySerializer

    @extend_schema(
        responses=DeliverySerializer(many=True),
        parameters=[OpenApiParameter("outcome", enum=DeliveryOutcome.values)],
    )
    def get(self, request: Request, name: str) -> Response:
        outcome = request.query_params.get("outcome", "")
        return self.page(log.of_trigger(actor=self.actor, name=name, outcome=outcome))


class OneDelivery(Endpoint):
    serializer_class = WholeDeliverySerializer

    def get(self, request: Request, id: str) -> Response:
        return self.answer(find(self.actor, HookDelivery, id))


class CheckDelivery(Endpoint):
    serializer_class = DeliveryTrialSerializer

    @extend_schema(request=DeliveryTrialInput)
    def post(self, request: Request, id: str) -> Response:
        """Say what would become of the delivery now. This starts nothing."""
        instead = self.body(DeliveryTrialInput)
        return self.answer(retrying.check(actor=self.actor, delivery_id=id, **instead))


class RetryDelivery(Endpoint):
    @extend_schema(request=None, responses=_ANSWERS)
    def post(self, request: Request, id: str) -> Response:
        """Take the delivery again, as if its sender had sent it now."""
        return _answer(retrying.retry(actor=self.actor, delivery_id=id))
