"""API routes for attachments."""

from typing import Any

from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from runs import downloads
from runs.api.base import Endpoint, Input
from runs.errors import Invalid
from runs.models import Role, Workspace
from runs.services.access import find
from runs.services.runs import attachments


def ids_field() -> serializers.ListField:
    return serializers.ListField(
        child=serializers.CharField(),
        required=False,
        help_text="Ids from `POST workspaces/{id}/attachments/`.",
    )


@extend_schema_field(OpenApiTypes.BINARY)
class _FileField(serializers.FileField):
    pass


class AttachmentInput(Input):
    file = _FileField(allow_empty_file=True, help_text="Text or an image, of at most 20 MB.")


class AttachmentSerializer(serializers.Serializer[Any]):
    id = serializers.CharField()
    name = serializers.CharField()
    media_type = serializers.CharField(help_text="`text/plain`, `image/png` or `image/jpeg`.")
    size = serializers.IntegerField(help_text="In bytes, as it is stored.")


class Attachments(Endpoint):
    serializer_class = AttachmentSerializer
    parser_classes = [MultiPartParser]  # type: ignore[list-item]
    takes_files = True

    @extend_schema(request=AttachmentInput, responses={201: AttachmentSerializer})
    def post(self, request: Request, id: str) -> Response:
        """Store a file for a goal or a message. The same file gets the same id."""
        find(self.actor.as_starter, Workspace, id, Role.OPERATOR)
        file = self.body(AttachmentInput)["file"]
        if len(request.FILES.getlist("file")) > 1:
            raise Invalid("file", "Send one file in each request.")
        made = attachments.upload(actor=self.actor, workspace_id=id, name=file.name, file=file)
        return self.answer(made, 201)


class OneAttachment(Endpoint):
    @extend_schema(responses={(200, "*/*"): OpenApiTypes.BINARY})
    def get(self, request: Request, id: str) -> HttpResponse:
        """The content, as it is stored: redacted text, or a scaled image."""
        return downloads.attachment(*attachments.fetch(actor=self.actor, attachment_id=id))
