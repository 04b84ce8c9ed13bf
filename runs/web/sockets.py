"""The sockets that keep the frame, the inbox and the lists of runs up to date.

They send fragments of HTML. Each fragment has an id, and replaces the element that has that id.
"""

import json
import re
from collections.abc import Hashable
from functools import cached_property
from typing import Any

from django.db.models import Count
from django.template.loader import render_to_string

from runs.live.consumer import Follower
from runs.live.hub import EVERY_RUN
from runs.models import CardStatus, Workspace
from runs.services.access import Actor, find
from runs.services.runs import starting
from runs.web import inbox, overview
from runs.web.card_view import CardView
from runs.web.diffs import DiffBudget
from runs.web.forms.submission import TOKEN
from runs.web.frame import Frame
from tools.core.text import storable

Messages = list[dict[str, Any]]

# Daphne closes a socket on a message of more than 1 MiB. Quoting a part at most doubles its size.
_LONGEST_PART = 250_000
_FORM_TOKEN = re.compile(f'name="{TOKEN}" value="[^"]*"')  # it is new in every rendering
_CLOSED_CARDS_FOLLOWED = 50  # a decided card can still go stale, and its run can be resumed


class PageFollower(Follower):
    def __init__(self) -> None:
        super().__init__()
        self.last_seen: dict[Hashable, Any] = {}

    def admit(self, actor: Actor) -> str:
        return EVERY_RUN

    async def send_message(self, message: dict[str, Any]) -> None:
        """A long message goes in parts, which the page puts together again."""
        text = json.dumps(message)
        if len(text) <= _LONGEST_PART:
            await self.send(text)
            return
        for start in range(0, len(text), _LONGEST_PART):
            end = start + _LONGEST_PART
            await self.send(json.dumps({"part": text[start:end], "last": end >= len(text)}))

    def has_changed(self, key: Hashable, value: Any) -> bool:
        """Whether `value` differs from the last one that was given for `key`."""
        changed = key not in self.last_seen or self.last_seen[key] != value
        self.last_seen[key] = value
        return changed

    def if_changed(self, key: Hashable, message: dict[str, Any]) -> Messages:
        return [message] if self.has_changed(key, message) else []

    def fragment(self, template: str, context: dict[str, Any]) -> Messages:
        html = render_to_string(template, context)
        return [{"fragments": [{"html": html}]}] if self.html_has_changed(template, html) else []

    def html_has_changed(self, key: Hashable, html: str) -> bool:
        return self.has_changed(key, _FORM_TOKEN.sub("", html))


class FramePage(PageFollower):
    """On every page: the alerts, the count of cards, the sidebar's links, and the newest cards.

    Its query comes from `Frame.socket_url`, and says what the page was rendered for.
    """

    pause = 0.3

    def news(self) -> Messages:
        frame, workspace_id = Frame(self.actor), storable(self.query.get("workspace", ""))
        access_change = frame.access_change(workspace_id, self.query.get("access", ""))
        links = overview.recent_links(self.actor, workspace_id, self.query.get("conversation", ""))
        newest = frame.cards.select_related("run").reverse()[:5]
        cards = [
            {
                "id": card.pk,
                "title": card.run.title,
                "body": CardView(card).headline,
                "url": card.get_absolute_url(),
            }
            for card in newest
        ]
        return [
            *self.fragment("frame/alerts.html", {"frame": frame, "access_change": access_change}),
            *self.fragment("frame/count.html", {"frame": frame}),
            *self.fragment("runs/recent_links.html", links),
            *self.if_changed("cards", {"count": frame.card_count, "cards": cards}),
        ]


class OverviewPage(PageFollower):
    pause = 0.5

    def news(self) -> Messages:
        return self.fragment("runs/listing.html", overview.listing(self.actor, self.query))


class RecentRuns(PageFollower):
    pause = 0.5

    def news(self) -> Messages:
        workspace_id = self.query.get("workspace", "")
        beside = starting.working_in_place(self.actor, workspace_id)
        return [
            *self.fragment("runs/recent.html", overview.recent_runs(self.actor, workspace_id)),
            *self.fragment("parts/beside.html", {"beside": beside}),
        ]


class ClonePage(PageFollower):
    """On the pages of a cloned workspace: how far its clone or its fetch has got."""

    pause = 0.3

    def admit(self, actor: Actor) -> str:
        self.workspace_id = find(actor, Workspace, self.scope["url_route"]["kwargs"]["id"]).pk
        return EVERY_RUN  # a draft's fetch comes with news of its run

    def news(self) -> Messages:
        context = {"workspace": find(self.actor, Workspace, self.workspace_id)}
        return [
            *self.fragment("workspaces/clone_state.html", context),
            *self.fragment("workspaces/clone_facts.html", context),
        ]


class InboxPage(PageFollower):
    """A card that is decided stays in its place, and new cards are appended.

    The page names the cards that it has when it connects, so their content is never sent again.
    """

    pause = 0.1

    @cached_property
    def on_page(self) -> list[str]:
        """The ids of the page's cards that are kept up to date."""
        return [pk for pk in storable(self.query.get("cards", "")).split(",") if pk]

    def news(self) -> Messages:
        contents = inbox.Contents(self.actor, self.query)
        yours = list(contents.yours.values_list("pk", flat=True)[: inbox.AT_ONCE])
        states = self._states(contents, yours)
        changed = [pk for pk, state in states.items() if self.has_changed(pk, state)]
        messages = self._cards(contents, changed) if changed else []
        # The reader is no longer an operator of these cards' workspace.
        if lost := [pk for pk in self.on_page if pk not in states]:
            messages.append({"remove": [f"card-{pk}" for pk in lost]})
        closed = [pk for pk, state in states.items() if state[0] != CardStatus.PENDING]
        forgotten = {*lost, *closed[:-_CLOSED_CARDS_FOLLOWED]}
        for pk in forgotten:
            self.last_seen.pop(pk, None)
        self.on_page = [pk for pk in states if pk not in forgotten]
        return messages + self.fragment("cards/remaining.html", {"inbox": contents})

    def _states(self, contents: inbox.Contents, yours: list[str]) -> dict[str, tuple[Any, ...]]:
        """For each card, values that change whenever the card would be rendered differently."""
        cards = contents.matching.filter(pk__in=[*self.on_page, *yours]).order_by("closed_at")
        rows = cards.values_list("pk", "status", "run__status").annotate(Count("decisions"))
        return {pk: (*values, pk in yours, self.access_changes) for pk, *values in rows}

    def _cards(self, contents: inbox.Contents, ids: list[str]) -> Messages:
        shared = inbox.card_context(self.actor) | {"diff_budget": DiffBudget()}
        rendered = []
        for view in inbox.views(contents.matching.filter(pk__in=ids)):
            has_content = view.pending and view.card.pk in self.on_page
            context = shared | {"view": view, "content_is_on_page": has_content}
            rendered.append({"html": render_to_string("cards/card.html", context), "append": True})
        return [{"fragments": rendered}]
