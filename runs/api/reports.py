"""The report of a run that has ended."""

from typing import Any

from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint
from runs.api.shapes import BudgetField, PullRequestSerializer
from runs.services.runs import reports


class ReportedFileSerializer(serializers.Serializer[Any]):
    path, change = serializers.CharField(), serializers.CharField()
    added, removed = serializers.IntegerField(), serializers.IntegerField()


class ReportedCheckSerializer(serializers.Serializer[Any]):
    task, command = serializers.CharField(), serializers.CharField()
    exit_code = serializers.IntegerField(allow_null=True)


class ReportedDecisionSerializer(serializers.Serializer[Any]):
    actor, choice, card = serializers.CharField(), serializers.CharField(), serializers.CharField()
    comment = serializers.CharField(allow_blank=True)


class ReportedUndoSerializer(serializers.Serializer[Any]):
    actor = serializers.CharField()
    at = serializers.DateTimeField()
    restored = serializers.ListField(child=serializers.CharField())
    not_restored = serializers.ListField(child=serializers.CharField())


class ReportSerializer(serializers.Serializer[Any]):
    status = serializers.CharField()
    summary = serializers.CharField(allow_blank=True)
    whereabouts = serializers.CharField(
        allow_blank=True, help_text="For a run in a draft: a sentence on where its changes are."
    )
    pull_request = PullRequestSerializer(allow_null=True)
    changes = ReportedFileSerializer(many=True, help_text="Those that have not been undone.")
    other_changes = serializers.ListField(child=serializers.CharField())
    undos = ReportedUndoSerializer(many=True)
    checks = ReportedCheckSerializer(many=True)
    verified = serializers.BooleanField(help_text="Every check passed after the last change.")
    not_verified = serializers.ListField(child=serializers.CharField())
    critic = serializers.CharField(allow_blank=True)
    decisions = ReportedDecisionSerializer(many=True)
    usage = BudgetField(help_text="With that of its child runs.")


class Report(Endpoint):
    serializer_class = ReportSerializer

    def get(self, request: Request, id: str) -> Response:
        """The report as it stands now, also after a cancel or an undo. 409 until the run ends."""
        return self.answer(reports.of_run(actor=self.actor, run_id=id))
