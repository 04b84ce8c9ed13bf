"""API routes for drafts and forks."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint
from runs.api.conversations import ConversationSerializer
from runs.api.language_models import ModelInput
from runs.api.runs import RunSerializer
from runs.api.shapes import FileChangeSerializer
from runs.models import Draft
from runs.services.runs import drafts, forks


class OpenDraftSerializer(serializers.ModelSerializer[Draft]):
    workspace = serializers.CharField(source="conversation.workspace_id")
    title = serializers.CharField(source="conversation.title")

    class Meta:
        model = Draft
        fields = ["id", "conversation", "workspace", "title", "size", "created_at"]


class OpenDrafts(Endpoint):
    queryset = Draft.objects.none()
    serializer_class = OpenDraftSerializer
    ordering = ("created_at", "id")

    @extend_schema(operation_id="drafts_list", responses=OpenDraftSerializer(many=True))
    def get(self, request: Request) -> Response:
        """List the open drafts, the oldest first."""
        return self.page(drafts.open_drafts(self.actor))


class CommitSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    author = serializers.CharField()
    subject = serializers.CharField()


class DraftSerializer(serializers.Serializer[Any]):
    id = serializers.CharField(source="draft.id")
    changes = FileChangeSerializer(many=True, source="preview.files")
    commits = CommitSerializer(many=True)
    conflicts = serializers.ListField(child=serializers.CharField())
    size = serializers.IntegerField(source="draft.size", help_text="Bytes, when it was copied.")
    created_at = serializers.DateTimeField(source="draft.created_at")


class OneDraft(Endpoint):
    serializer_class = DraftSerializer

    def get(self, request: Request, id: str) -> Response:
        """Return what the conversation's open draft has changed. The answer is 404 without one."""
        return self.answer(drafts.look(actor=self.actor, conversation_id=id))

    @extend_schema(responses={204: None})
    def delete(self, request: Request, id: str) -> Response:
        """Discard the draft. The answer is 409 while a run is working in it."""
        drafts.discard(actor=self.actor, conversation_id=id)
        return Response(status=204)


class Patch(Endpoint):
    @extend_schema(responses={(200, "text/x-diff"): OpenApiTypes.BINARY})
    def get(self, request: Request, id: str) -> HttpResponse:
        """Return the draft's changes as a patch for `git apply`."""
        patch = drafts.patch(actor=self.actor, conversation_id=id)
        return HttpResponse(patch, content_type="text/x-diff; charset=utf-8")


class AskForReview(Endpoint):
    serializer_class = RunSerializer

    @extend_schema(request=None, responses={202: RunSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Ask for the draft's review. Returns the run that opens its card.

        An open review is made anew. The answer is 409 while a run is working in the draft.
        """
        return self.answer(drafts.ask_for_review(actor=self.actor, conversation_id=id), 202)


class ForkInput(ModelInput):
    call = serializers.CharField(
        source="call_id",
        required=False,
        allow_null=True,
        help_text="The last step that the fork shares. By default, it shares all of them.",
    )


class Fork(Endpoint):
    serializer_class = ConversationSerializer

    @extend_schema(request=ForkInput, responses={201: ConversationSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Make a conversation with the files and the history of one step. A message starts it."""
        made = forks.fork(actor=self.actor, conversation_id=id, **self.body(ForkInput))
        return self.answer(made, 201)
