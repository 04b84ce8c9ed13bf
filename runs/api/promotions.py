"""API routes for promotions and their receipts."""

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint
from runs.api.shapes import BlankAsNull
from runs.models import Promotion, Run
from runs.services.access import find


class PromotionSerializer(serializers.ModelSerializer[Promotion]):
    outcome = BlankAsNull()

    class Meta:
        model = Promotion
        fields = ["call", "run", "outcome", "watcher"]


class Promotions(Endpoint):
    queryset = Promotion.objects.none()
    serializer_class = PromotionSerializer
    ordering = ("call_id",)

    @extend_schema(responses=PromotionSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        return self.page(find(self.actor, Run, id).promotions.defer("receipt"))


class Receipt(Endpoint):
    @extend_schema(responses=OpenApiTypes.OBJECT)
    def get(self, request: Request, id: str) -> HttpResponse:
        """The signed receipt of a call that was a promotion."""
        return HttpResponse(find(self.actor, Promotion, id).receipt, "application/json")
