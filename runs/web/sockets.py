"""The sockets that keep pages up to date, with keyed pieces of HTML."""

import json
from datetime import UTC, datetime
from typing import Any

from django.db.models import Count
from django.template.loader import render_to_string

from runs.data import storage
from runs.errors import Invalid
from runs.live.consumer import Follower
from runs.live.hub import EVERY_RUN
from runs.models import Approval, CardStatus, Conversation, Event, Run
from runs.services.access import Actor, find
from runs.web import fragments, inbox, overview
from runs.web.card_view import CardView
from runs.web.diffs import DiffBudget
from runs.web.frame import Frame, open_cards
from runs.web.runs import shared_context

Messages = list[dict[str, Any]]

# Daphne closes a socket on a message of more than 1 MiB. Quoting a part at most doubles its size.
_LONGEST_PART = 250_000


class PageFollower(Follower):
    def __init__(self) -> None:
        super().__init__()
        self.sent: dict[str, dict[str, Any]] = {}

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

    def if_changed(self, key: str, message: dict[str, Any]) -> Messages:
        shown, self.sent[key] = self.sent.get(key), message
        return [message] if message != shown else []

    def fragment(self, template: str, context: dict[str, Any]) -> Messages:
        return self.if_changed(
            template, {"pieces": [{"html": render_to_string(template, context)}]}
        )


class FramePage(PageFollower):
    """On every page: the count of cards, the alerts, and what to notify of."""

    pause = 0.3

    def news(self) -> Messages:
        frame = Frame(self.actor)
        newest = open_cards(self.actor).select_related("run").reverse()[:5]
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
            *self.fragment("frame/alerts.html", {"frame": frame}),
            *self.fragment("frame/count.html", {"frame": frame}),
            *self.if_changed("cards", {"count": frame.card_count, "cards": cards}),
        ]


class OverviewPage(PageFollower):
    pause = 0.5

    def news(self) -> Messages:
        return self.fragment("runs/listing.html", overview.listing(self.actor, self.query))


class RecentRuns(PageFollower):
    pause = 0.5

    def news(self) -> Messages:
        context = overview.recent_runs(self.actor, self.query.get("workspace", ""))
        return self.fragment("runs/recent.html", context)


class InboxPage(PageFollower):
    """A card that is decided stays in its place, and new ones are appended."""

    pause = 0.1

    def admit(self, actor: Actor) -> str:
        try:
            self.since = datetime.fromtimestamp(float(self.query.get("since", "")), UTC)
        except (ValueError, OverflowError, OSError):
            raise Invalid("since", "must be a time.") from None
        return EVERY_RUN

    def news(self) -> Messages:
        cards = inbox.matching(self.actor, self.query)
        pending = cards.filter(status=CardStatus.PENDING)
        closed = cards.filter(closed_at__gte=self.since).order_by("-closed_at")
        states = [
            *pending.values_list("pk", "status").annotate(Count("decisions"))[: inbox.AT_ONCE],
            *closed.values_list("pk", "status").annotate(Count("decisions"))[:100],
        ]
        changed = [pk for pk, *state in states if self.if_changed(pk, {"state": state})]
        shared = {
            "actor": self.actor,
            "may_act": True,
            "in_inbox": True,
            "diff_budget": DiffBudget(),
        }
        rendered = [
            {
                "html": render_to_string("cards/card.html", {"view": view, **shared}),
                "append": view.pending,
            }
            for start in range(0, len(changed), inbox.AT_ONCE)
            for view in inbox.views(cards.filter(pk__in=changed[start : start + inbox.AT_ONCE]))
        ]
        summary = {
            "count": pending.count(),
            "at_once": inbox.AT_ONCE,
            "filtered": inbox.is_filtered(self.query),
        }
        return [{"pieces": rendered}] * bool(rendered) + self.fragment(
            "cards/remaining.html", summary
        )


class RunPage(PageFollower):
    """With `card`, it serves that card's own page. With `earlier`, it appends no new steps."""

    pause = 0.03
    child_cards_sent: frozenset[str] = frozenset()

    def admit(self, actor: Actor) -> str:
        self.run = find(actor, Run, self.scope["url_route"]["kwargs"]["id"])
        self.run_id = self.run.pk
        return self.run_id

    def news(self) -> Messages:
        if card_id := self.query.get("card"):
            return self._card(card_id)
        live = self.if_changed("live", {"live": storage.read_live(self.run_id)})
        return self._changes() + self._level() + self._children() + self._follow_ups() + live

    def _card(self, card_id: str) -> Messages:
        """What a card shows never changes and may be large, so the page keeps that part."""
        card = find(self.actor, Approval, card_id)
        view, shared = CardView(card), shared_context(self.actor, card.run)
        state = [card.status, card.decisions.count(), view.approvals_needed, shared["may_act"]]
        if not self.if_changed("card", {"state": state}):
            return []
        context = shared | {"view": view, "whole": True, "cards_on_page": [card.pk]}
        return self.fragment("cards/card.html", context)

    def _level(self) -> Messages:
        """It belongs to the conversation and the workspace, and changes with no event here."""
        state = Conversation.objects.values_list(
            "autonomy", "threshold", "workspace__revision"
        ).get(pk=self.run.conversation_id)
        if not self.if_changed("level", {"state": state}):
            return []
        return self.fragment("runs/level.html", shared_context(self.actor, self._run()))

    def _changes(self) -> Messages:
        due = Event.objects.filter(run=self.run_id, seq__gt=self.after).order_by("seq")
        events = list(due[:200])
        if not events:
            return []
        run = self._run()
        shared, seen, self.after = shared_context(self.actor, run), self.after, events[-1].seq
        shows_the_end = "earlier" not in self.query
        changed = [
            {"html": fragment.render(shared), "append": shows_the_end and fragment.seq > seen}
            for fragment in fragments.changed_by(run, events)
        ]
        return [{"seq": self.after, "pieces": changed}]

    def _children(self) -> Messages:
        """The events of child runs are not this run's, so their fragment is compared instead.

        The content of an open card may be costly to render, so it is sent only once.
        """
        if not Run.objects.filter(parent=self.run_id).exists():
            return []
        run = self._run()
        context = shared_context(self.actor, run) | fragments.children(run)
        open_now = frozenset(view.card.pk for view in context["child_cards"] if view.pending)
        context["cards_on_page"] = self.child_cards_sent & open_now
        self.child_cards_sent = open_now
        return self.fragment("runs/children.html", context)

    def _follow_ups(self) -> Messages:
        return self.fragment("runs/later.html", {"later": fragments.later_runs(self.run)})

    def _run(self) -> Run:
        light = Run.objects.defer("runbook", "recon")
        return light.select_related("conversation", "workspace").get(pk=self.run_id)
