"""A workspace's pages for its members and its notifications."""

from django.conf import settings
from django.contrib import messages
from django.db.models import Count, OuterRef, Subquery
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.http import require_POST

from runs.models import Delivery, Role
from runs.services.accounts import members
from runs.services.workspaces import receivers
from runs.web.frame import actor_of, typed, workspace_context
from runs.web.refusals import FORM_METHODS, go_to, reveal


@FORM_METHODS
def member_page(request: HttpRequest, id: str) -> HttpResponse:
    actor, username = actor_of(request), typed(request, "username").strip()
    if request.method != "POST":
        context = workspace_context(actor, id, "members")
        listed = context["workspace"].memberships.select_related("user").order_by("user__username")
        return render(
            request, "workspaces/members.html", context | {"members": listed, "roles": Role.values}
        )
    if "remove" in request.POST:
        members.remove(actor=actor, workspace_id=id, username=username)
        return go_to(request, reverse("home") if username == actor.name else request.path)
    members.set_role(actor=actor, workspace_id=id, username=username, role=typed(request, "role"))
    return go_to(request, request.path)


@FORM_METHODS
def notifications(request: HttpRequest, id: str) -> HttpResponse:
    actor = actor_of(request)
    if request.method == "POST":
        given = {name: typed(request, name) for name in ("channel", "address")}
        topics = request.POST.getlist("topics")
        _, secret = receivers.add(actor=actor, workspace_id=id, topics=topics, **given)
        if secret:
            return reveal(request, "The secret that signs this webhook", secret, request.path)
        return go_to(request, request.path)
    failed = Delivery.objects.filter(receiver=OuterRef("pk")).exclude(error="").order_by("-pk")
    listed = receivers.listing(actor=actor, workspace_id=id).annotate(
        unsent=Count("deliveries"), error=Subquery(failed.values("error")[:1])
    )
    context = {"receivers": listed, "has_mail": bool(settings.HELIX_EMAIL_URL)}
    return render(
        request,
        "workspaces/notifications.html",
        workspace_context(actor, id, "notifications") | context,
    )


@require_POST
def change_receiver(request: HttpRequest, id: str) -> HttpResponse:
    if "remove" in request.POST:
        receiver = receivers.remove(actor=actor_of(request), receiver_id=id)
    else:
        receiver = receivers.try_out(actor=actor_of(request), receiver_id=id)
        messages.success(request, "A test is on its way. If it fails, this page will say why.")
    return go_to(request, reverse("notifications", args=[receiver.workspace_id]))
