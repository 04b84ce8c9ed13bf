"""API routes for a workspace's connections and named secrets."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.models import SavedConnection, Secret, Workspace
from runs.services.access import find
from runs.services.workspaces import code_hosts, connections
from runs.shapes.settings import fields_of
from tools.secrets.connections import Connection


class ConnectionInput(Input):
    settings = fields_of(Connection)
    preset = serializers.ChoiceField(list(connections.PRESETS), required=False, write_only=True)


class ConnectionSerializer(ConnectionInput):
    id = serializers.CharField()

    def to_representation(self, saved: SavedConnection) -> dict[str, Any]:
        return {"id": saved.pk, **connections.settings_of(self.context["view"].actor, saved)}


class Connections(Endpoint):
    queryset = SavedConnection.objects.none()
    serializer_class = ConnectionSerializer
    ordering = ("name",)

    @extend_schema(responses=ConnectionSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        return self.page(find(self.actor, Workspace, id).connections.all())

    @extend_schema(request=ConnectionInput, responses={201: ConnectionSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Add a connection, or replace the connection of this name. Admins only."""
        saved = connections.save(actor=self.actor, workspace_id=id, **self.body(ConnectionInput))
        return self.answer(saved, 201)


class OneConnection(Endpoint):
    serializer_class = ConnectionSerializer

    def delete(self, request: Request, id: str) -> Response:
        connections.remove(actor=self.actor, connection_id=id)
        return Response(status=204)


class TrialSerializer(serializers.Serializer[code_hosts.Trial]):
    ok = serializers.BooleanField()
    message = serializers.CharField()


class TryConnection(Endpoint):
    serializer_class = TrialSerializer

    @extend_schema(request=None)
    def post(self, request: Request, id: str) -> Response:
        """Find out whether a code host accepts the connection's token."""
        return self.answer(code_hosts.try_out(actor=self.actor, connection_id=id))


class SecretInput(Input):
    name = serializers.CharField()
    value = serializers.CharField(trim_whitespace=False)


class SecretSerializer(serializers.ModelSerializer[Secret]):
    class Meta:
        model = Secret
        fields = ["id", "name"]


class Secrets(Endpoint):
    queryset = Secret.objects.none()
    serializer_class = SecretSerializer
    ordering = ("name",)

    @extend_schema(responses=SecretSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        return self.page(find(self.actor, Workspace, id).secrets.all())

    @extend_schema(request=SecretInput, responses={201: SecretSerializer})
    def post(self, request: Request, id: str) -> Response:
        secret = connections.set_secret(actor=self.actor, workspace_id=id, **self.body(SecretInput))
        return self.answer(secret, 201)


class OneSecret(Endpoint):
    serializer_class = SecretSerializer

    def delete(self, request: Request, id: str) -> Response:
        connections.remove_secret(actor=self.actor, secret_id=id)
        return Response(status=204)
