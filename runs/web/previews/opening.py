"""The page of Helix's own host that sends a member on to a preview, with a ticket."""

from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.utils.http import urlencode
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe

from runs.errors import Conflict
from runs.services.runs import previews
from runs.services.runs.previews import Preview
from runs.web.frame import actor_of
from runs.web.previews import tickets


@require_safe
@never_cache
def open_preview(request: HttpRequest, name: str) -> HttpResponse:
    if (preview := Preview.named(name)) is None:
        raise Http404
    previews.admit(actor=actor_of(request), preview=preview)
    if not previews.have_addresses():
        raise Conflict(previews.NEEDS_A_DOMAIN)
    ticket = tickets.issue(preview, request.session.session_key or "")
    query = urlencode({"ticket": ticket, "path": request.GET.get("path", "/")[:4000]})
    return HttpResponseRedirect(f"{preview.origin(request.get_host())}{tickets.ENTRANCE}?{query}")
