"""API routes for workspaces and their members."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.api.shapes import BlankAsNull
from runs.models import Clone, Membership, Role, Workspace
from runs.models.setting import settings_of
from runs.services.access import find, visible
from runs.services.accounts import members
from runs.services.workspaces import clones, workspaces
from tools.secrets.code_hosts import TITLES


class WorkspaceInput(Input):
    settings = settings_of(Workspace)

    clone = serializers.CharField(
        required=False, allow_null=True, help_text="A git URL, to be cloned into a new folder."
    )
    code_host = serializers.ChoiceField(
        list(TITLES), required=False, help_text="Whose `token` it is. Known for the public ones."
    )
    token = serializers.CharField(
        required=False, help_text="For a private `clone`. It is stored as a connection."
    )
    connection = serializers.CharField(
        required=False, help_text="For admins: the id of a code host's connection, to be copied."
    )


class CloneSerializer(serializers.ModelSerializer[Clone]):
    fetching = serializers.BooleanField(source="is_fetching")
    step, error, why_behind = BlankAsNull(), BlankAsNull(), BlankAsNull()
    branch, commit = BlankAsNull(), BlankAsNull()
    notes = serializers.ListField(child=serializers.CharField())

    class Meta:
        model = Clone
        fields = [
            *("status", "fetching", "step", "percent", "error", "fetched_at"),
            *("branch", "commit", "why_behind", "notes"),
        ]


class WorkspaceSerializer(serializers.ModelSerializer[Workspace]):
    package_hosts = serializers.ListField(child=serializers.CharField(), source="package_sources")
    clone = BlankAsNull()
    clone_state = CloneSerializer(allow_null=True)

    class Meta:
        model = Workspace
        fields = ["id", *WorkspaceInput.settings, "clone", "clone_state", "created_at"]


class Workspaces(Endpoint):
    queryset = Workspace.objects.none()
    serializer_class = WorkspaceSerializer

    @extend_schema(operation_id="workspaces_list", responses=WorkspaceSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.page(visible(self.actor, Workspace).select_related("clone_state"))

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


class Fetch(Endpoint):
    serializer_class = WorkspaceSerializer

    @extend_schema(request=None, responses={202: WorkspaceSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Try a failed clone again, or bring a clone's folder up to date."""
        return self.answer(clones.fetch(actor=self.actor, workspace_id=id), 202)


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
