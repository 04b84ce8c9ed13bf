"""The API's route that lists the models, and the fields with which a conversation chooses one."""

from typing import Any

from drf_spectacular.utils import extend_schema, inline_serializer
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.models import Effort
from runs.planners.model import choosing


class ModelInput(Input):
    model = serializers.CharField(
        required=False,
        allow_null=True,
        allow_blank=True,
        help_text="A name from `models/`, or null for the default.",
    )
    effort = serializers.ChoiceField(
        Effort.choices,
        required=False,
        allow_null=True,
        allow_blank=True,
        help_text="How hard the model reasons, or null for its own default.",
    )

    # The services take None as "not given", and an empty text as the default.
    def validate_model(self, value: str | None) -> str:
        return value or ""

    validate_effort = validate_model


class OfferSerializer(serializers.Serializer[Any]):
    name = serializers.CharField()
    default = serializers.BooleanField()


class Models(Endpoint):
    serializer_class = OfferSerializer

    @extend_schema(
        responses=inline_serializer(
            "Offers",
            {"results": OfferSerializer(many=True), "next": serializers.URLField(allow_null=True)},
        )
    )
    def get(self, request: Request) -> Response:
        """List the models that a conversation may choose."""
        offers = self.get_serializer(choosing.on_offer(), many=True)
        return Response({"results": offers.data, "next": None})
