"""The audit's main list, and its export."""

from collections.abc import AsyncIterator, Iterator
from typing import Any

from asgiref.sync import sync_to_async
from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.auth.models import User
from django.core.handlers.asgi import ASGIRequest
from django.db.models import OuterRef, QuerySet, Subquery
from django.http import HttpRequest, StreamingHttpResponse
from django.template.loader import render_to_string
from django.urls import URLPattern, re_path, reverse
from django.utils.html import format_html

from runs.admin import filters
from runs.admin.base import ReadOnlyAdmin
from runs.admin.summaries import summary
from runs.audit import export
from runs.errors import Refusal
from runs.models import Event, Run, Workspace
from runs.services.access import Actor
from runs.services.system import audit
from tools.core.text import shorten


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin):
    change_list_template = "admin/event_list.html"
    list_display = ["time", "actor", "where", "what"]
    list_filter = [
        filters.ByDays,
        filters.ByTrail,
        filters.ByPerson,
        filters.ByWorkspace,
        filters.ByDecision,
        filters.ByRisk,
        filters.ByTool,
    ]
    search_fields = ["type", "text"]
    sortable_by = ()

    def get_queryset(self, request: HttpRequest) -> QuerySet[Any]:
        title = Run.objects.filter(pk=OuterRef("run")).values("title")
        place = Workspace.objects.filter(pk=OuterRef("workspace")).values("name")
        events: QuerySet[Any] = (
            super().get_queryset(request).annotate(title=Subquery(title), place=Subquery(place))
        )
        return events

    def get_ordering(self, request: HttpRequest) -> list[Any]:
        """Order newest first, by the columns of the index that the filters use."""
        return ["-at", "-id"] if request.GET.get("from") or request.GET.get("to") else ["-id"]

    def get_urls(self) -> list[URLPattern]:
        view = self.admin_site.admin_view(self.export)
        return [re_path(r"^export\.(jsonl|csv)$", view, name="export"), *super().get_urls()]

    def export(self, request: HttpRequest, file_format: str) -> StreamingHttpResponse:
        """Download every event that the list's filters match."""
        assert isinstance(request.user, User)
        audit.note_export(actor=Actor(request.user), filters=request.GET.urlencode())
        try:
            chunks = export.chunks(self.get_changelist_instance(request).queryset, file_format)
        except IncorrectLookupParameters:
            raise Refusal("One of the filters is not valid. Go back and set it again.") from None
        return StreamingHttpResponse(
            _on_demand(chunks) if isinstance(request, ASGIRequest) else chunks,
            content_type=export.MEDIA_TYPES[file_format],
            headers={"Content-Disposition": f'attachment; filename="helix-audit.{file_format}"'},
        )

    def time(self, event: Event) -> str:
        return render_to_string("admin/time.html", {"moment": event.at})

    def what(self, event: Event) -> str:
        kind = " ".join(filter(None, (event.choice, event.risk, event.tool)))
        said = shorten(summary(event), 200)
        return format_html("{} <b>{}</b><br>{}", event.type, kind, said)

    @admin.display(description="run and workspace")
    def where(self, event: Any) -> str:
        if event.run_id is None:
            return str(event.place or "")
        url = f"{reverse('admin:story', args=[event.run_id])}?at={event.seq}#e{event.seq}"
        title = shorten(event.title or event.run_id, 40)
        return format_html('<a href="{}">{}</a><br>{}', url, title, event.place)


async def _on_demand(chunks: Iterator[str]) -> AsyncIterator[str]:
    """Under ASGI, Django would read a plain iterator into memory before it sent any of it."""
    while chunk := await sync_to_async(lambda: next(chunks, ""))():
        yield chunk
