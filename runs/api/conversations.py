"""API routes for conversations and their messages."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.attachments import ids_field
from runs.api.base import Endpoint, Input
from runs.api.language_models import ModelInput
from runs.api.runs import RunSerializer
from runs.api.shapes import BlankAsNull
from runs.models import Autonomy, Conversation, Threshold
from runs.services.access import find, visible
from runs.services.runs import conversations, steering


class LevelInput(ModelInput):
    autonomy = serializers.ChoiceField(Autonomy.choices, required=False)
    threshold = serializers.ChoiceField(Threshold.choices, required=False)
    stuck_turns = serializers.IntegerField(required=False)
    branch = serializers.CharField(
        required=False,
        allow_blank=True,
        help_text="In a clone: the branch that its next drafts begin from.",
    )


class ConversationInput(LevelInput):
    workspace = serializers.CharField(source="workspace_id")
    draft = serializers.BooleanField(required=False, help_text="Work in a private copy.")


class ConversationSerializer(serializers.ModelSerializer[Conversation]):
    draft = serializers.BooleanField(source="in_draft")
    model, effort, branch = BlankAsNull(), BlankAsNull(), BlankAsNull()

    class Meta:
        model = Conversation
        fields = [
            "id",
            "workspace",
            "title",
            "autonomy",
            "threshold",
            "stuck_turns",
            "agent",
            "model",
            "effort",
            "draft",
            "branch",
            "forked_from",
            "created_at",
        ]


class Conversations(Endpoint):
    queryset = Conversation.objects.none()
    serializer_class = ConversationSerializer

    @extend_schema(operation_id="conversations_list", responses=ConversationSerializer(many=True))
    def get(self, request: Request) -> Response:
        return self.page(visible(self.actor, Conversation))

    @extend_schema(request=ConversationInput, responses={201: ConversationSerializer})
    def post(self, request: Request) -> Response:
        made = conversations.create(actor=self.actor, **self.body(ConversationInput))
        return self.answer(made, 201)


class OneConversation(Endpoint):
    serializer_class = ConversationSerializer

    def get(self, request: Request, id: str) -> Response:
        return self.answer(find(self.actor, Conversation, id))

    @extend_schema(request=LevelInput)
    def patch(self, request: Request, id: str) -> Response:
        """A change takes effect at the next call or turn. It never answers a card that is open."""
        changes = self.body(LevelInput)
        return self.answer(conversations.update(actor=self.actor, conversation_id=id, **changes))


class MessageInput(Input):
    text = serializers.CharField(trim_whitespace=False)
    attachments = ids_field()
    run = serializers.CharField(
        source="run_id", required=False, help_text="The child run that should get the message."
    )


class Messages(Endpoint):
    serializer_class = RunSerializer

    @extend_schema(request=MessageInput, responses={202: RunSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Steer or resume the active run, or start the next run. Returns that run."""
        run = steering.send_message(actor=self.actor, conversation_id=id, **self.body(MessageInput))
        return self.answer(run, 202)
