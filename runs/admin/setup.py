"""The admin's lists of workspaces, conversations, rules, webhook deliveries and users."""

from contextlib import suppress

from django.contrib import admin
from django.contrib.admin.exceptions import NotRegistered
from django.contrib.auth.models import Group, User
from django_q import admin as queue_admin

from runs.admin.base import ReadOnlyAdmin, ReadOnlyInline
from runs.models import Agent, Conversation, HookDelivery, Membership, Rule, Workspace

admin.site.site_header = admin.site.site_title = "Helix audit"
admin.site.index_title = "Who did and allowed what"
admin.site.enable_nav_sidebar = False  # it would leave an event's details a narrow column
admin.site.has_permission = lambda request: request.user.is_superuser  # type: ignore[method-assign]

# A django-q2 schedule can call any function, which would be a way around the policy.
for model in (
    Group,
    User,
    queue_admin.Schedule,
    queue_admin.Success,
    queue_admin.Failure,
    queue_admin.OrmQ,
):
    with suppress(NotRegistered):
        admin.site.unregister(model)


class MemberInline(ReadOnlyInline):
    model = Membership


class AgentInline(ReadOnlyInline):
    model = Agent
    fields = ["name", "model", "tools", "preset", "command"]


@admin.register(Workspace)
class WorkspaceAdmin(ReadOnlyAdmin):
    run_path = ""
    list_display = ["name", "path", "created_at", "removed_at"]
    search_fields = ["=id", "name", "path"]
    inlines = [MemberInline, AgentInline]


@admin.register(Conversation)
class ConversationAdmin(ReadOnlyAdmin):
    run_path = "runs"
    list_display = ["__str__", "workspace", "autonomy", "threshold", "created_at"]
    list_filter = ["autonomy", "workspace"]
    search_fields = ["=id", "title"]


@admin.register(Rule)
class RuleAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "workspace", "run", "risk", "created_by", "created_at"]
    list_filter = ["ruling", "workspace"]
    search_fields = ["tool", "prefix", "created_by"]


@admin.register(HookDelivery)
class HookDeliveryAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "trigger", "outcome", "person", "run", "created_at"]
    list_filter = ["outcome", "trigger"]
    search_fields = ["=delivery_id", "title", "person"]
    ordering = ["-created_at"]


@admin.register(User)
class UserAdmin(ReadOnlyAdmin):
    """Users are changed on the People page, which records each change."""

    run_path = ""
    list_display = ["username", "is_superuser", "is_active", "last_login"]
    fields = ["username", "is_superuser", "is_active", "date_joined", "last_login"]
    search_fields = ["username"]
    inlines = [MemberInline]
