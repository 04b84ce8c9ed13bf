"""What runs did, and who allowed it."""

from django.contrib import admin
from django.utils.html import format_html
from django.utils.safestring import SafeString

from runs import storage
from runs.admin.base import ReadOnlyAdmin, ReadOnlyInline
from runs.models import Approval, Call, Decision, Event, Message, Observation, Run, Task, Turn


class TaskInline(ReadOnlyInline):
    model = Task
    fields = ["key", "title", "status", "risk", "check_command"]


class CardInline(ReadOnlyInline):
    model = Approval
    fields = ["kind", "status", "risk", "tool", "created_at", "closed_at"]


class ObservationInline(ReadOnlyInline):
    model = Observation


class DecisionInline(ReadOnlyInline):
    model = Decision
    fields = ["actor", "choice", "comment", "args", "budget", "at"]


@admin.register(Run)
class RunAdmin(ReadOnlyAdmin):
    list_display = ["title", "workspace", "status", "planner", "started_by", "created_at"]
    list_filter = ["status", "planner", "workspace", "created_at"]
    search_fields = ["=id", "title", "goal", "started_by"]
    ordering = ["-created_at"]
    inlines = [TaskInline, CardInline]


@admin.register(Task)
class TaskAdmin(ReadOnlyAdmin):
    list_display = ["title", "run", "status", "risk"]
    list_filter = ["status", "risk"]
    search_fields = ["=run__id", "key", "title"]
    ordering = ["-id"]


@admin.register(Call)
class CallAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "run", "risk", "verdict", "decided_by", "status", "created_at"]
    list_filter = ["risk", "status", "verdict", "kind", "created_at"]
    search_fields = ["=id", "=run__id", "tool", "args"]
    ordering = ["-id"]
    inlines = [ObservationInline]


@admin.register(Observation)
class ObservationAdmin(ReadOnlyAdmin):
    list_display = ["call", "ok", "exit_code", "at"]
    list_filter = ["ok"]
    search_fields = ["=call__run__id", "output"]
    ordering = ["-id"]


@admin.register(Approval)
class ApprovalAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "run", "risk", "status", "created_at"]
    list_filter = ["kind", "status", "risk", "created_at"]
    search_fields = ["=id", "=run__id", "tool", "args", "reasons"]
    ordering = ["-id"]
    readonly_fields = ["changes_shown"]
    inlines = [DecisionInline]

    def changes_shown(self, card: Approval) -> SafeString:
        preview = storage.preview(card.preview)
        files = [f"{f.change} {f.path} {f.note}\n{f.diff}" for f in preview.files]
        return format_html("<pre>{}</pre>", "\n".join([*files, *preview.notes]))


@admin.register(Decision)
class DecisionAdmin(ReadOnlyAdmin):
    list_display = ["at", "actor", "choice", "approval", "comment"]
    list_filter = ["choice", "at"]
    search_fields = ["=approval__run__id", "actor", "comment"]
    ordering = ["-id"]


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    list_display = ["at", "run", "seq", "type", "actor"]
    list_filter = ["at"]
    search_fields = ["=run__id", "type", "actor", "data"]
    ordering = ["-id"]


@admin.register(Turn, Message)
class TextAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "run", "created_at"]
    search_fields = ["=run__id", "text"]
    ordering = ["-id"]
