"""API routes for a workspace's memories."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.models import Memory, MemoryKind
from runs.services.workspaces import memories


class MemoryChange(Input):
    text = serializers.CharField()
    kind = serializers.ChoiceField(MemoryKind.choices, required=False)


class MemoryInput(MemoryChange):
    scope = serializers.ChoiceField(["workspace", "user"], required=False)


class MemorySerializer(serializers.ModelSerializer[Memory]):
    scope = serializers.SerializerMethodField()

    class Meta:
        model = Memory
        fields = ["id", "kind", "scope", "text", "run", "created_at"]

    def get_scope(self, memory: Memory) -> str:
        return "user" if memory.user_id else "workspace"


class Memories(Endpoint):
    queryset = Memory.objects.none()
    serializer_class = MemorySerializer

    @extend_schema(responses=MemorySerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        """List the workspace's shared memories, and your private memories in it."""
        return self.page(memories.listing(actor=self.actor, workspace_id=id))

    @extend_schema(request=MemoryInput, responses={201: MemorySerializer})
    def post(self, request: Request, id: str) -> Response:
        return self.answer(
            memories.add(actor=self.actor, workspace_id=id, **self.body(MemoryInput)), 201
        )


class OneMemory(Endpoint):
    serializer_class = MemorySerializer

    @extend_schema(request=MemoryChange)
    def patch(self, request: Request, id: str) -> Response:
        changes = self.body(MemoryChange, partial=True)
        return self.answer(memories.edit(actor=self.actor, memory_id=id, **changes))

    def delete(self, request: Request, id: str) -> Response:
        memories.remove(actor=self.actor, memory_id=id)
        return Response(status=204)
