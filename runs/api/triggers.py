"""API routes for setting up and firing triggers."""

from dataclasses import replace

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import OpenApiParameter, extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.api.runs import IDEMPOTENCY_KEY, RunSerializer
from runs.api.simulation import SIMULATE, SimulationSerializer, is_simulated
from runs.errors import Invalid
from runs.models import Mode, Sender, Trigger, Workspace
from runs.models.setting import settings_of
from runs.services.access import find
from runs.services.workspaces import triggers

_CAUSE = OpenApiParameter(
    "Helix-Cause", str, OpenApiParameter.HEADER, description="The run that led to this."
)


class _WithASecret(Input):
    secret = serializers.CharField(
        required=False,
        allow_null=True,
        allow_blank=True,
        trim_whitespace=False,
        help_text="The sender's. Helix makes one if this is null, or if the trigger has none.",
    )


class TriggerInput(_WithASecret):
    settings = settings_of(Trigger)


class TriggerChanges(_WithASecret):
    """An empty text or null takes a setting away."""

    settings = {
        name: replace(setting, allow_blank=setting.column.blank or setting.allow_blank)
        for name, setting in settings_of(Trigger).items()
    }
    runbook = serializers.CharField(source="runbook_id", allow_null=True, allow_blank=True)
    mode = serializers.ChoiceField(Mode.choices, allow_blank=True)
    sender = serializers.ChoiceField(Sender.choices, allow_blank=True)


class TriggerSerializer(serializers.ModelSerializer[Trigger]):
    class Meta:
        model = Trigger
        fields = [*TriggerInput.settings, "next_at", "refusals", "last_refusal"]


class SavedTriggerSerializer(TriggerSerializer):
    secret = serializers.CharField(
        required=False, help_text="Only in this answer, and only if Helix has just made it."
    )

    class Meta(TriggerSerializer.Meta):
        fields = [*TriggerSerializer.Meta.fields, "secret"]


def _saved(saved: triggers.Saved, status: int) -> Response:
    secret = {"secret": saved.secret} if saved.secret else {}
    return Response({**TriggerSerializer(saved.trigger).data, **secret}, status)


class Triggers(Endpoint):
    queryset = Trigger.objects.none()
    serializer_class = TriggerSerializer
    ordering = ("name",)

    @extend_schema(responses=TriggerSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        return self.page(find(self.actor, Workspace, id).triggers.all())

    @extend_schema(request=TriggerInput, responses={201: SavedTriggerSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Add a trigger, or replace the trigger of this name."""
        return _saved(
            triggers.save(actor=self.actor, workspace_id=id, **self.body(TriggerInput)), 201
        )


class OneTrigger(Endpoint):
    serializer_class = RunSerializer

    @extend_schema(
        request=OpenApiTypes.ANY,
        responses={202: RunSerializer, 200: SimulationSerializer},
        parameters=[IDEMPOTENCY_KEY, SIMULATE, _CAUSE],
    )
    def post(self, request: Request, name: str) -> Response:
        """Fire the trigger, with the body as its payload. During its cooldown the answer is 429."""
        payload = request.data if request.stream else {}
        if is_simulated(request):
            found = triggers.simulate(actor=self.actor, name=name, payload=payload)
            return Response(SimulationSerializer(found).data)
        key, cause = (request.headers.get(each.name, "") for each in (IDEMPOTENCY_KEY, _CAUSE))
        run = triggers.emit(
            actor=self.actor, name=name, payload=payload, idempotency_key=key, cause_id=cause
        )
        return self.answer(run, 202)

    @extend_schema(request=TriggerChanges, responses=SavedTriggerSerializer)
    def patch(self, request: Request, name: str) -> Response:
        """Change some of its settings. `{"enabled": false}` switches it off."""
        changes = self.body(TriggerChanges, partial=True)
        if changes.pop("name", name) != name:
            raise Invalid("name", "A trigger cannot be renamed. Programs fire it by its name.")
        return _saved(triggers.update(actor=self.actor, name=name, **changes), 200)

    def delete(self, request: Request, name: str) -> Response:
        triggers.remove(actor=self.actor, name=name)
        return Response(status=204)
