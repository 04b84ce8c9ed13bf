"""The admin's lists of runs, tasks, calls, cards and decisions."""

from django.contrib import admin
from django.urls import URLPattern, path, reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString

from runs.admin import story
from runs.admin.base import ReadOnlyAdmin, ReadOnlyInline
from runs.data import storage
from runs.models import Approval, Call, Decision, Message, Observation, Run, Task, Turn
from tools.core.text import count

_FILES_SHOWN = 300
_LONGEST_DIFF = 100_000  # characters, for all those files together

# The audit calls an `Approval` a card, as every page does. In `Meta`, this would need a migration.
Approval._meta.verbose_name, Approval._meta.verbose_name_plural = "card", "cards"


class TaskInline(ReadOnlyInline):
    model = Task
    fields = ["key", "title", "status", "risk", "check_command", "check_options"]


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
    list_display = ["story", "workspace", "outcome", "planner", "started_by", "created_at"]
    list_display_links = ["created_at"]
    list_select_related = ["workspace"]
    list_filter = ["status", "planner", "workspace", "created_at"]
    run_path = "pk"
    search_fields = ["title", "goal", "started_by"]
    ordering = ["-created_at"]
    inlines = [TaskInline, CardInline]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(story.page)
        return [path("<id>/story/", view, name="story"), *super().get_urls()]

    @admin.display(description="status", ordering="status")
    def outcome(self, run: Run) -> str:
        return run.shown_status

    @admin.display(description="run", ordering="title")
    def story(self, run: Run) -> SafeString:
        return format_html('<a href="{}">{}</a>', reverse("admin:story", args=[run.pk]), run.title)


@admin.register(Task)
class TaskAdmin(ReadOnlyAdmin):
    list_display = ["title", "run", "status", "risk"]
    list_filter = ["status", "risk"]
    search_fields = ["key", "title"]
    ordering = ["-id"]


@admin.register(Call)
class CallAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "run", "risk", "verdict", "decided_by", "status", "created_at"]
    list_filter = ["risk", "status", "verdict", "kind", "created_at"]
    search_fields = ["=id", "tool", "args", "subject__changed"]
    ordering = ["-id"]
    inlines = [ObservationInline]


@admin.register(Observation)
class ObservationAdmin(ReadOnlyAdmin):
    list_display = ["call", "ok", "exit_code", "at"]
    list_filter = ["ok"]
    run_path = "call__run"
    search_fields = ["output"]
    ordering = ["-id"]


@admin.register(Approval)
class ApprovalAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "run", "risk", "status", "created_at"]
    list_filter = ["kind", "status", "risk", "created_at"]
    search_fields = ["=id", "tool", "args", "reasons", "detail__paths"]
    ordering = ["-id"]
    readonly_fields = ["changes_shown"]
    inlines = [DecisionInline]

    def changes_shown(self, card: Approval) -> SafeString:
        preview = storage.preview(card.preview)
        files = preview.files[:_FILES_SHOWN]
        whole = "\n".join(f"{f.change} {f.path} {f.note}\n{f.diff}" for f in files)
        text = format_html("<pre>{}</pre>", "\n".join([whole[:_LONGEST_DIFF], *preview.notes]))
        if len(files) == len(preview.files) and len(whole) <= _LONGEST_DIFF:
            return text
        more = '{}<p>This is only the start. <a href="{}">The page of the card</a> has all {}.</p>'
        return format_html(
            more, text, reverse("card", args=[card.pk]), count(len(preview.files), "file")
        )


@admin.register(Decision)
class DecisionAdmin(ReadOnlyAdmin):
    list_display = ["at", "actor", "choice", "card", "comment"]
    list_select_related = ["approval"]
    exclude = ["approval"]
    readonly_fields = ["card"]
    list_filter = ["choice", "at"]
    run_path = "approval__run"
    search_fields = ["actor", "comment"]
    ordering = ["-id"]

    def card(self, decision: Decision) -> SafeString:
        url = reverse("admin:runs_approval_change", args=[decision.approval_id])
        return format_html('<a href="{}">{}</a>', url, decision.approval)


@admin.register(Turn, Message)
class TextAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "run", "created_at"]
    search_fields = ["text"]
    ordering = ["-id"]
