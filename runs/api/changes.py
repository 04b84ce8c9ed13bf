"""API routes for seeing and undoing a run's changes."""

from typing import Any

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint, Input
from runs.api.shapes import FileChangeSerializer
from runs.services.runs import changes


class ChangesSerializer(serializers.Serializer[Any]):
    changes = FileChangeSerializer(many=True, source="files")
    notes = serializers.ListField(child=serializers.CharField())


class Changes(Endpoint):
    serializer_class = ChangesSerializer

    def get(self, request: Request, id: str) -> Response:
        """Return one diff of all the run's changes that have not been undone."""
        return self.answer(changes.overall(actor=self.actor, run_id=id))


class UndoInput(Input):
    call = serializers.CharField(source="call_id", required=False, allow_null=True)
    preview = serializers.BooleanField(required=False)
    digest = serializers.CharField(
        required=False,
        help_text="The digest of a preview. The undo is refused if it would now differ.",
    )


class UndoSerializer(serializers.Serializer[Any]):
    done = serializers.BooleanField()
    digest = serializers.CharField()
    calls = serializers.ListField(child=serializers.CharField())
    changes = FileChangeSerializer(many=True, source="preview.files")
    notes = serializers.ListField(child=serializers.CharField(), source="preview.notes")
    conflicts = serializers.ListField(child=serializers.CharField())
    cannot_undo = serializers.ListField(child=serializers.CharField())


class Undo(Endpoint):
    serializer_class = UndoSerializer

    @extend_schema(request=UndoInput)
    def post(self, request: Request, id: str) -> Response:
        """Undo one call or the whole run.

        The answer is 409 while the run is working, or if the undo would overwrite later edits.
        """
        return self.answer(changes.undo(actor=self.actor, run_id=id, **self.body(UndoInput)))
