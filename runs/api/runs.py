"""API routes for runs, with their calls and events."""

from collections.abc import Callable
from dataclasses import asdict
from typing import Any

import django_filters
from django.db.models import Q, QuerySet
from drf_spectacular.utils import OpenApiParameter, extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.request import Request
from rest_framework.response import Response

from runs.api.attachments import AttachmentSerializer, ids_field
from runs.api.base import Endpoint, Input
from runs.api.language_models import ModelInput
from runs.api.shapes import BlankAsNull, BudgetField, EventSerializer, PullRequestSerializer
from runs.api.simulation import SIMULATE, SimulationSerializer, is_simulated
from runs.models import (
    OUTCOME,
    Autonomy,
    Call,
    CallKind,
    Event,
    Observation,
    Progress,
    Run,
    RunStatus,
    Task,
    outcome_of,
    progress_of,
    total_usage,
    total_usages,
    with_progress,
)
from runs.services.access import find, visible
from runs.services.policy import simulation
from runs.services.runs import starting, steering

IDEMPOTENCY_KEY = OpenApiParameter("Idempotency-Key", str, OpenApiParameter.HEADER)


class SimulationInput(Input):
    workspace = serializers.CharField(source="workspace_id")
    autonomy = serializers.ChoiceField(Autonomy.choices, required=False)
    runbook = serializers.CharField(trim_whitespace=False)
    inputs = serializers.DictField(required=False)


class RunInput(ModelInput):
    conversation = serializers.CharField(source="conversation_id", required=False)
    workspace = serializers.CharField(source="workspace_id", required=False)
    autonomy = serializers.ChoiceField(Autonomy.choices, required=False)
    draft = serializers.BooleanField(
        required=False, allow_null=True, help_text="With `workspace`: work in a private copy."
    )
    branch = serializers.CharField(
        required=False,
        allow_blank=True,
        help_text="In a clone: the branch that the draft begins from.",
    )
    goal = serializers.CharField(required=False, trim_whitespace=False)
    runbook = serializers.CharField(required=False, trim_whitespace=False, help_text="YAML text.")
    agent = serializers.CharField(
        required=False, help_text="One of the workspace's agents. A hosted agent gets a draft."
    )
    planner = serializers.CharField(
        required=False, help_text="The name of a plug-in's planner, for a goal."
    )
    inputs = serializers.DictField(required=False)
    budget = BudgetField(required=False)
    attachments = ids_field()


class TaskSerializer(serializers.ModelSerializer[Task]):
    id = serializers.CharField(source="key")
    check = BlankAsNull(source="check_command")

    class Meta:
        model = Task
        fields = ["id", "title", "status", "done_when", "needs", "check", "risk", "summary"]


class ProgressSerializer(serializers.Serializer[Progress]):
    done = serializers.IntegerField()
    total = serializers.IntegerField(help_text="Without the tasks that a later plan dropped.")


class ContextSerializer(serializers.Serializer[Any]):
    model = serializers.CharField()
    tokens = serializers.IntegerField(help_text="The last turn's request and reply.")
    window = serializers.IntegerField(help_text="The tokens that the model's context holds.")


class RunListSerializer(serializers.ListSerializer[Any]):
    def to_representation(self, runs: Any) -> list[Any]:
        self.total_usages = total_usages(runs)  # one query for the whole list
        return super().to_representation(runs)


class RunSerializer(serializers.ModelSerializer[Run]):
    tasks = TaskSerializer(many=True)
    attachments = AttachmentSerializer(many=True)
    progress = serializers.SerializerMethodField()
    budget = BudgetField()
    usage = BudgetField()
    total_usage = serializers.SerializerMethodField(
        help_text="`usage`, and what its child runs have used so far."
    )
    context = ContextSerializer(allow_null=True)  # type: ignore[assignment]
    pull_request = PullRequestSerializer(
        source="draft.pushed_to", allow_null=True, help_text="The one that its draft was pushed to."
    )
    trigger, mode = BlankAsNull(), BlankAsNull()
    outcome = serializers.SerializerMethodField(
        help_text="The worst outcome among the run's promotions."
    )

    class Meta:
        model = Run
        fields = [
            *("id", "conversation", "workspace", "title", "goal", "planner", "status", "tasks"),
            *("budget", "usage", "result", "seq", "started_by", "created_at", "finished_at"),
            *("agent", "parent", "trigger", "mode", "warnings", "outcome", "progress"),
            *("total_usage", "draft", "context", "input_tokens", "cached_tokens"),
            *("attachments", "pull_request"),
        ]
        list_serializer_class = RunListSerializer

    def get_total_usage(self, run: Run) -> dict[str, float]:
        if isinstance(self.parent, RunListSerializer):
            return self.parent.total_usages[run.pk]
        return total_usage(run)

    def get_outcome(self, run: Run) -> str | None:
        return outcome_of(run) or None

    @extend_schema_field(ProgressSerializer)
    def get_progress(self, run: Run) -> dict[str, int]:
        return asdict(progress_of(run))


class RunFilter(django_filters.FilterSet):  # type: ignore[misc]
    workspace = django_filters.CharFilter()
    conversation = django_filters.CharFilter()
    parent = django_filters.CharFilter()
    trigger = django_filters.CharFilter()
    status = django_filters.ChoiceFilter(choices=RunStatus.choices)
    mine = django_filters.BooleanFilter(
        method="filter_mine", label="The goals and runbooks that you started yourself."
    )

    def filter_mine(self, runs: QuerySet[Run], name: str, wanted: bool) -> QuerySet[Run]:
        by_hand = Q(parent=None, trigger="") & ~Q(goal="", runbook="") & ~Q(planner=OUTCOME)
        mine = by_hand & Q(user=self.request.auth.user)
        return runs.filter(mine if wanted else ~mine)


class Runs(Endpoint):
    queryset = Run.objects.none()
    serializer_class = RunSerializer
    filterset_class = RunFilter

    @extend_schema(operation_id="runs_list", responses=RunSerializer(many=True))
    def get(self, request: Request) -> Response:
        rows = with_progress(visible(self.actor, Run).defer("runbook", "recon"))
        return self.page(rows.prefetch_related("tasks", "promotions", "draft__pull_request"))

    @extend_schema(
        request=RunInput,
        responses={202: RunSerializer, 200: SimulationSerializer},
        parameters=[IDEMPOTENCY_KEY, SIMULATE],
    )
    def post(self, request: Request) -> Response:
        """Start a goal or a runbook. The same Idempotency-Key gives the same run."""
        if is_simulated(request):
            found = simulation.of_runbook(actor=self.actor, **self.body(SimulationInput))
            return Response(SimulationSerializer(found).data)
        key = request.headers.get("Idempotency-Key", "")
        run = starting.start(actor=self.actor, idempotency_key=key, **self.body(RunInput))
        return self.answer(run, 202)


class OneRun(Endpoint):
    serializer_class = RunSerializer

    def get(self, request: Request, id: str) -> Response:
        return self.answer(find(self.actor, Run, id))


class Steer(Endpoint):
    serializer_class = RunSerializer
    service: Callable[..., Run] = staticmethod(steering.pause)

    @extend_schema(request=None)
    def post(self, request: Request, id: str) -> Response:
        return self.answer(self.service(actor=self.actor, run_id=id))


class ObservationSerializer(serializers.ModelSerializer[Observation]):
    output = serializers.CharField(source="text", allow_blank=True)
    attachments = AttachmentSerializer(many=True, help_text="The images that the tool returned.")

    class Meta:
        model = Observation
        fields = ["ok", "output", "exit_code", "at", "attachments"]


class HostSerializer(serializers.Serializer[Any]):
    host = serializers.CharField()
    allowed = serializers.BooleanField()


class CallSerializer(serializers.ModelSerializer[Call]):
    task = serializers.CharField(source="task.key", allow_null=True)
    risk = BlankAsNull()
    verdict = BlankAsNull()
    decided_by = BlankAsNull()
    why = BlankAsNull()
    note = BlankAsNull()
    observations = ObservationSerializer(many=True)
    hosts = HostSerializer(
        many=True, source="tried_hosts", help_text="What it reached or was refused, at the gateway."
    )

    class Meta:
        model = Call
        fields = [
            *("id", "task", "kind", "tool", "args", "risk", "reasons", "verdict", "decided_by"),
            *("why", "status", "note", "observations", "seconds", "hosts"),
            *("started_at", "finished_at", "undone_at"),
        ]


class Calls(Endpoint):
    queryset = Call.objects.none()
    serializer_class = CallSerializer
    ordering = ("position", "number")

    @extend_schema(responses=CallSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        calls = find(self.actor, Run, id).calls.exclude(kind=CallKind.CONTROL)
        return self.page(calls.select_related("task").prefetch_related("observations"))


class EventFilter(django_filters.FilterSet):  # type: ignore[misc]
    after = django_filters.NumberFilter("seq", "gt", min_value=0, max_value=2**31 - 1)


class Events(Endpoint):
    queryset = Event.objects.none()
    serializer_class = EventSerializer
    filterset_class = EventFilter
    ordering = ("seq",)

    @extend_schema(responses=EventSerializer(many=True))
    def get(self, request: Request, id: str) -> Response:
        return self.page(find(self.actor, Run, id).events.all())
