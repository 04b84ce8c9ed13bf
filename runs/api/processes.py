"""API routes for a conversation's background processes."""

from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.base import Endpoint
from runs.api.runs import HostSerializer
from runs.models import Process, ProcessStatus
from runs.services.runs import previews, processes


class ProcessSerializer(serializers.ModelSerializer[Process]):
    id = serializers.CharField(source="pk", help_text="That of the call which started it.")
    status = serializers.ChoiceField(ProcessStatus.choices, source="status_now")
    summary = serializers.CharField()
    ports = serializers.ListField(child=serializers.IntegerField())
    previews = serializers.SerializerMethodField(help_text="An address for each of its ports.")
    hosts = HostSerializer(many=True)
    output = serializers.SerializerMethodField(help_text="Its last lines.")

    class Meta:
        model = Process
        fields = [
            *("id", "name", "command", "status", "summary", "exit_code", "ports", "hosts"),
            *("previews", "output", "started_at", "ended_at"),
        ]

    def get_previews(self, process: Process) -> list[str]:
        helix = self.context["request"].get_host()
        return [f"{preview.origin(helix)}/" for preview in previews.of_process(process)]

    def get_output(self, process: Process) -> str:
        return processes.output_of(process)


class Processes(Endpoint):
    queryset = Process.objects.none()
    serializer_class = ProcessSerializer
    ordering = ("started_at", "call_id")

    @extend_schema(responses=ProcessSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        return self.page(processes.of_conversation(actor=self.actor, conversation_id=id))


class StopProcess(Endpoint):
    serializer_class = ProcessSerializer

    @extend_schema(request=None, responses={202: ProcessSerializer})
    def post(self, request: Request, id: str, process_id: str) -> Response:
        """Stop a process. The answer is 409 if it has ended."""
        asked = processes.stop(actor=self.actor, conversation_id=id, process_id=process_id)
        return self.answer(asked, 202)
