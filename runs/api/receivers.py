"""API routes for the receivers of a workspace's notifications."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.models import Channel, Receiver, Topic
from runs.services.workspaces import receivers


class ReceiverInput(Input):
    channel = serializers.ChoiceField(Channel.choices)
    address = serializers.CharField(help_text="An e-mail address, or a URL.")
    topics = serializers.ListField(child=serializers.ChoiceField(Topic.choices), required=False)


class ReceiverSerializer(serializers.ModelSerializer[Receiver]):
    secret = serializers.CharField(
        required=False,
        help_text="The secret that signs a webhook's messages. It is shown only once.",
    )
    stopped = serializers.BooleanField(
        default=False,
        help_text="The person who added the receiver has lost access, so nothing is sent.",
    )

    class Meta:
        model = Receiver
        fields = ["id", "channel", "label", "topics", "created_at", "stopped", "secret"]


class Receivers(Endpoint):
    queryset = Receiver.objects.none()
    serializer_class = ReceiverSerializer

    @extend_schema(responses=ReceiverSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        return self.page(receivers.listing(actor=self.actor, workspace_id=id))

    @extend_schema(request=ReceiverInput, responses={201: ReceiverSerializer})
    def post(self, request: Request, id: str) -> Response:
        made, secret = receivers.add(actor=self.actor, workspace_id=id, **self.body(ReceiverInput))
        return self.answer(made, 201, **{"secret": secret} if secret else {})


class OneReceiver(Endpoint):
    serializer_class = ReceiverSerializer

    def delete(self, request: Request, id: str) -> Response:
        receivers.remove(actor=self.actor, receiver_id=id)
        return Response(status=204)
