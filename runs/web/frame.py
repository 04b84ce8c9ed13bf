"""What surrounds every page: the navigation, and warnings about Helix itself."""

from functools import cached_property
from typing import Any

from django.contrib.auth.models import User
from django.db.models import QuerySet
from django.http import HttpRequest

from runs.engine.surroundings import sandbox
from runs.models import Approval, CardStatus, Role, Workspace
from runs.services import health
from runs.services.access import Actor, visible
from tools.sandbox.probe import Sandbox


def actor_of(request: HttpRequest) -> Actor:
    assert isinstance(request.user, User)
    return Actor(request.user)


class Frame:
    def __init__(self, actor: Actor) -> None:
        self.actor = actor

    def open_cards(self) -> QuerySet[Approval]:
        return visible(self.actor, Approval, Role.OPERATOR).filter(status=CardStatus.PENDING)

    @cached_property
    def card_count(self) -> int:
        return self.open_cards().count()

    @cached_property
    def workspaces(self) -> list[Workspace]:
        return list(visible(self.actor, Workspace).only("name").order_by("name")[:30])

    @cached_property
    def no_worker(self) -> bool:
        return not health.check().ok

    @cached_property
    def sandbox(self) -> Sandbox:
        return sandbox()


def context(request: HttpRequest) -> dict[str, Any]:
    signed_in = isinstance(getattr(request, "user", None), User)
    return {"frame": Frame(actor_of(request))} if signed_in else {}
