"""Workspaces, people and rules."""

from contextlib import suppress

from django.contrib import admin
from django.contrib.admin.exceptions import NotRegistered
from django.contrib.auth.models import Group
from django_q import admin as queue_admin

from runs.admin.base import ReadOnlyAdmin, ReadOnlyInline
from runs.models import Conversation, Membership, Rule, Workspace

admin.site.site_header = admin.site.site_title = "Helix admin"

# A django-q2 schedule can call any function, which would be a way around the policy.
for model in (
    Group,
    queue_admin.Schedule,
    queue_admin.Success,
    queue_admin.Failure,
    queue_admin.OrmQ,
):
    with suppress(NotRegistered):
        admin.site.unregister(model)


class MemberInline(ReadOnlyInline):
    model = Membership


@admin.register(Workspace)
class WorkspaceAdmin(ReadOnlyAdmin):
    list_display = ["name", "path", "created_at"]
    search_fields = ["=id", "name", "path"]
    inlines = [MemberInline]


@admin.register(Conversation)
class ConversationAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "workspace", "autonomy", "threshold", "created_at"]
    list_filter = ["autonomy", "workspace"]
    search_fields = ["=id", "title"]


@admin.register(Rule)
class RuleAdmin(ReadOnlyAdmin):
    list_display = ["__str__", "workspace", "run", "risk", "created_by", "created_at"]
    list_filter = ["ruling", "workspace"]
    search_fields = ["tool", "prefix", "created_by"]
