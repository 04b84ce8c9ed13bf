"""API routes and serializers for simulations and replays."""

from typing import Any

from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint
from runs.api.shapes import BlankAsNull
from runs.errors import Invalid
from runs.models import Autonomy, Threshold
from runs.services.policy import simulation
from tools.core.text import storable

SIMULATE = OpenApiParameter(
    "simulate", bool, description="Answer 200 with a simulation, and start nothing."
)


def is_simulated(request: Request) -> bool:
    """Read `?simulate`. Other parameters are refused, so a misspelling starts nothing real."""
    for name in set(request.query_params) - {"simulate"}:
        raise Invalid(storable(name), "This parameter is not known. Did you mean `simulate`?")
    given = request.query_params.get("simulate", "false").lower()
    if given not in ("true", "false", "1", "0"):
        raise Invalid("simulate", "Use true or false.")
    return given in ("true", "1")


class ForeseenSerializer(serializers.Serializer[Any]):
    title = serializers.CharField()
    tool, risk, verdict, only_if = BlankAsNull(), BlankAsNull(), BlankAsNull(), BlankAsNull()
    args = serializers.DictField()
    unknown = serializers.BooleanField(help_text="The step depends on an output or on a model.")
    reasons = serializers.ListField(child=serializers.CharField())


class SimulationSerializer(serializers.Serializer[Any]):
    autonomy = serializers.CharField()
    mode = BlankAsNull()
    plan_card = serializers.BooleanField()
    cards = serializers.IntegerField(
        help_text="How many cards are certain to open if the plan is approved step by step."
    )
    at_least = serializers.BooleanField(help_text="A run may open more cards than `cards`.")
    steps = ForeseenSerializer(many=True)


class ReplayedSerializer(serializers.Serializer[Any]):
    call = serializers.CharField(source="call.pk")
    tool = serializers.CharField(source="call.tool")
    args = serializers.DictField(source="call.args")
    risk = serializers.CharField(source="call.risk")
    was = serializers.CharField()
    verdict = serializers.CharField()
    differs = serializers.BooleanField()
    why = serializers.CharField()


class ReplaySerializer(serializers.Serializer[Any]):
    differences = serializers.IntegerField()
    calls = ReplayedSerializer(many=True)


class Replay(Endpoint):
    serializer_class = ReplaySerializer

    @extend_schema(
        parameters=[
            OpenApiParameter("autonomy", enum=Autonomy.values),
            OpenApiParameter("threshold", enum=Threshold.values),
        ]
    )
    def get(self, request: Request, id: str) -> Response:
        """The run's calls as today's policy judges them."""
        level = {name: request.query_params.get(name) for name in ("autonomy", "threshold")}
        calls = simulation.replay(actor=self.actor, run_id=id, **level)
        return self.answer({"differences": sum(call.differs for call in calls), "calls": calls})
