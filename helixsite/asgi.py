"""The ASGI application: Django for HTTP, Channels for WebSockets, and previews before both."""

import os
from typing import Any

from django.core.asgi import get_asgi_application


def _build() -> Any:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "helixsite.settings")
    http = get_asgi_application()  # this sets Django up, which the imports below need

    from channels.generic.websocket import AsyncWebsocketConsumer
    from channels.routing import ProtocolTypeRouter, URLRouter
    from django.urls import path, re_path

    from runs.api.sockets import RunEvents
    from runs.web.draft_sockets import ConversationPage, DraftsPage
    from runs.web.previews.router import PreviewRouter
    from runs.web.run_sockets import CallPage, CardPage, ChangesPage, RunPage, TasksPage
    from runs.web.sockets import ClonePage, FramePage, InboxPage, OverviewPage, RecentRuns

    class Refuse(AsyncWebsocketConsumer):
        async def connect(self) -> None:
            await self.close()

    consumers: dict[str, Any] = {
        "ws/runs/<id>/": RunEvents,
        "ws/pages/runs/<id>/": RunPage,
        "ws/pages/runs/<id>/tasks/": TasksPage,
        "ws/pages/runs/<id>/changes/": ChangesPage,
        "ws/pages/cards/<id>/": CardPage,
        "ws/pages/calls/<id>/": CallPage,
        "ws/pages/workspaces/<id>/drafts/": DraftsPage,
        "ws/pages/workspaces/<id>/clone/": ClonePage,
        "ws/pages/conversations/<id>/": ConversationPage,
        "ws/pages/runs/": OverviewPage,
        "ws/pages/recent/": RecentRuns,
        "ws/pages/inbox/": InboxPage,
        "ws/pages/frame/": FramePage,
    }
    routes: list[Any] = [path(route, consumer.as_asgi()) for route, consumer in consumers.items()]
    anything_else: Any = Refuse.as_asgi()
    helix = ProtocolTypeRouter(
        {"http": http, "websocket": URLRouter([*routes, re_path("", anything_else)])}
    )
    return PreviewRouter(helix)


application = _build()
