"""API routes for a workspace's agents."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.api.connections import TrialSerializer
from runs.api.shapes import texts
from runs.models import Agent, Workspace
from runs.services.access import find
from runs.services.workspaces import agents
from tools.hosted.presets import PRESETS


class AgentInput(Input):
    name = serializers.CharField()
    description = serializers.CharField(required=False, allow_blank=True)
    instructions = serializers.CharField(required=False, allow_blank=True)
    model = serializers.CharField(required=False, allow_blank=True)
    tools = texts()
    preset = serializers.CharField(
        required=False,
        allow_blank=True,
        help_text=f"Makes it a hosted agent: {', '.join(PRESETS)}. Only an admin can change it.",
    )
    command = serializers.ListField(
        child=serializers.CharField(allow_blank=True, trim_whitespace=False),
        required=False,
        allow_null=True,
        help_text="The words that start a hosted agent's program. Only an admin can set it.",
    )


class AgentSerializer(serializers.ModelSerializer[Agent]):
    hosted = serializers.BooleanField(source="is_hosted")
    command = serializers.SerializerMethodField(help_text="Null unless you are an admin.")

    class Meta:
        model = Agent
        fields = ["id", *AgentInput().fields, "hosted"]

    def get_command(self, agent: Agent) -> list[str] | None:
        return list(agent.command) if self.context["view"].actor.is_admin else None


class Agents(Endpoint):
    queryset = Agent.objects.none()
    serializer_class = AgentSerializer
    ordering = ("name",)

    @extend_schema(responses=AgentSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        return self.page(find(self.actor, Workspace, id).agents.all())

    @extend_schema(request=AgentInput, responses={201: AgentSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Add an agent, or replace the agent of this name."""
        return self.answer(
            agents.save(actor=self.actor, workspace_id=id, **self.body(AgentInput)), 201
        )


class OneAgent(Endpoint):
    serializer_class = AgentSerializer

    def delete(self, request: Request, id: str) -> Response:
        agents.remove(actor=self.actor, agent_id=id)
        return Response(status=204)


class TryAgent(Endpoint):
    serializer_class = TrialSerializer

    @extend_schema(request=None)
    def post(self, request: Request, id: str) -> Response:
        """Find out whether a hosted agent starts and reaches its model. It may take 90 seconds."""
        return self.answer(agents.try_out(actor=self.actor, agent_id=id))
