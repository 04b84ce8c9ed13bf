"""An attachment, as a page links to it."""

from django.http import HttpRequest, HttpResponse
from django.views.decorators.http import require_safe

from runs import downloads
from runs.services.runs import attachments
from runs.web.frame import actor_of


@require_safe
def content(request: HttpRequest, id: str) -> HttpResponse:
    file, data = attachments.fetch(actor=actor_of(request), attachment_id=id)
    return downloads.attachment(file, data, inline=True)
