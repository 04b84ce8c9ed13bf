"""API routes for MCP servers, which only admins may use."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.api.shapes import WordsField, texts, texts_by_name
from runs.models import McpServer
from runs.services.system import mcp_servers


class McpServerChanges(Input):
    command = WordsField(required=False)
    url = serializers.CharField(required=False)
    variables = texts_by_name()
    plain = texts()
    network = serializers.BooleanField(required=False)
    hosts = texts()


class McpServerInput(McpServerChanges):
    name = serializers.CharField()


class McpServerSerializer(serializers.ModelSerializer[McpServer]):
    tools = serializers.SerializerMethodField()

    class Meta:
        model = McpServer
        fields = ["id", "name", "tools"]

    def get_tools(self, server: McpServer) -> list[str]:
        return [tool.name for tool in server.tools.all()]


class McpServers(Endpoint):
    queryset = McpServer.objects.none()
    serializer_class = McpServerSerializer
    ordering = ("name",)

    @extend_schema(responses=McpServerSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.page(mcp_servers.listing(actor=self.actor))

    @extend_schema(request=McpServerInput, responses={201: McpServerSerializer})
    def post(self, request: Request) -> Response:
        """Add a server, or replace the server of this name.

        With a `url`, the `variables` are sent as headers.
        """
        return self.answer(mcp_servers.save(actor=self.actor, **self.body(McpServerInput)), 201)


class OneMcpServer(Endpoint):
    serializer_class = McpServerSerializer

    @extend_schema(request=None, operation_id="mcp_servers_refresh")
    def post(self, request: Request, id: str) -> Response:
        """Ask the server for its tools again."""
        return self.answer(mcp_servers.refresh(actor=self.actor, server_id=id))

    @extend_schema(request=McpServerChanges)
    def patch(self, request: Request, id: str) -> Response:
        """Change some of its settings. A variable with the value `(stored)` keeps its value."""
        changes = self.body(McpServerChanges, partial=True)
        return self.answer(mcp_servers.update(actor=self.actor, server_id=id, **changes))

    def delete(self, request: Request, id: str) -> Response:
        mcp_servers.remove(actor=self.actor, server_id=id)
        return Response(status=204)
