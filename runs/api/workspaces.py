"""API routes for workspaces and their members."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.models import Membership, Role, Workspace
from runs.models.setting import settings_of
from runs.services.access import find, visible
from runs.services.accounts import members
from runs.services.workspaces import workspaces


class WorkspaceInput(Input):
    settings = settings_of(Workspace)


class WorkspaceSerializer(serializers.ModelSerializer[Workspace]):
    package_hosts = serializers.ListField(child=serializers.CharField(), source="package_sources")

    class Meta:
        model = Workspace
        fields = ["id", *WorkspaceInput.settings, "created_at"]


class Workspaces(Endpoint):
    queryset = Workspace.objects.none()
    serializer_class = WorkspaceSerializer

    @extend_schema(operation_id="workspaces_list", responses=WorkspaceSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.page(visible(self.actor, Workspace))

    @extend_schema(request=WorkspaceInput, responses={201: WorkspaceSerializer})
    def post(self, request: Request) -> Response:
        return self.answer(workspaces.create(actor=self.actor, **self.body(WorkspaceInput)), 201)


class OneWorkspace(Endpoint):
    serializer_class = WorkspaceSerializer

    def get(self, request: Request, id: str) -> Response:
        return self.answer(find(self.actor, Workspace, id))

    @extend_schema(request=WorkspaceInput)
    def patch(self, request: Request, id: str) -> Response:
        changes = self.body(WorkspaceInput, partial=True)
        return self.answer(workspaces.update(actor=self.actor, workspace_id=id, **changes))

    def delete(self, request: Request, id: str) -> Response:
        """Remove the workspace. Its files stay, and so does its history in the audit trail.

        The answer is 409 while the workspace has active runs.
        """
        workspaces.remove(actor=self.actor, workspace_id=id)
        return Response(status=204)


class MemberInput(Input):
    username = serializers.CharField()
    role = serializers.ChoiceField(Role.choices)


class MemberSerializer(serializers.ModelSerializer[Membership]):
    username = serializers.CharField(source="user.username")

    class Meta:
        model = Membership
        fields = ["username", "role"]


class Members(Endpoint):
    queryset = Membership.objects.none()
    serializer_class = MemberSerializer
    ordering = ("id",)

    @extend_schema(responses=MemberSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        return self.page(find(self.actor, Workspace, id).memberships.select_related("user"))

    @extend_schema(request=MemberInput, responses={201: MemberSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Add a member, or change a member's role."""
        member = members.set_role(actor=self.actor, workspace_id=id, **self.body(MemberInput))
        return self.answer(member, 201)


class OneMember(Endpoint):
    serializer_class = MemberSerializer

    def delete(self, request: Request, id: str, username: str) -> Response:
        members.remove(actor=self.actor, workspace_id=id, username=username)
        return Response(status=204)
