"""API routes for a workspace's library of runbooks."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.models import SavedRunbook, Workspace
from runs.services.access import find
from runs.services.workspaces import runbooks


class RunbookInput(Input):
    text = serializers.CharField(trim_whitespace=False)


class RunbookSerializer(serializers.ModelSerializer[SavedRunbook]):
    class Meta:
        model = SavedRunbook
        fields = ["id", "name", "text"]


class Runbooks(Endpoint):
    queryset = SavedRunbook.objects.none()
    serializer_class = RunbookSerializer
    ordering = ("id",)

    @extend_schema(responses=RunbookSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        return self.page(find(self.actor, Workspace, id).runbooks.all())

    @extend_schema(request=RunbookInput, responses={201: RunbookSerializer})
    def post(self, request: Request, id: str) -> Response:
        return self.answer(
            runbooks.add(actor=self.actor, workspace_id=id, **self.body(RunbookInput)), 201
        )


class OneRunbook(Endpoint):
    serializer_class = RunbookSerializer

    def delete(self, request: Request, id: str) -> Response:
        runbooks.remove(actor=self.actor, runbook_id=id)
        return Response(status=204)
