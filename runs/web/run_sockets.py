"""The sockets of a run's page, and of the pages of its cards, calls, tasks and changes."""

import time
from typing import Any

from django.db.models import Count, Max, Q, Sum

from runs.data import storage
from runs.models import Approval, Call, Event, ProcessStatus, Role, Run, folder_of_draft
from runs.models.statements import Query
from runs.services.access import Actor, find, role_in
from runs.services.runs import drafts
from runs.web import fragments, processes, thread, versions
from runs.web.card_view import CardView
from runs.web.census import Census
from runs.web.diffs import DiffBudget
from runs.web.fragments import Fragment, Window
from runs.web.runs import shared_context
from runs.web.sockets import Messages, PageFollower

_EVENTS_AT_ONCE = 200
_OUTPUT_SECONDS = 0.5  # how often the output of a background process is looked at
_AGES_SECONDS = 10  # how often "3 min ago" is brought up to date
_WITH_ITS_WORKSPACE = Run.objects.defer("runbook", "recon").select_related(
    "conversation__workspace"
)
_CONVERSATION = Query(
    lambda conversation_id, run_id: (
        Run.objects.filter(conversation=conversation_id)
        .values("conversation")
        .annotate(
            of_all=Sum("seq"),
            of_others=Sum("seq", filter=Q(parent=None) & ~Q(pk=run_id)),
            revision=Max("workspace__revision"),
            child_count=Count("parent"),
        )
        .values_list("of_all", "of_others", "revision", "child_count")
    )
)


class RunFollower(PageFollower):
    """Follows the run that its route names, or the run of the card or call that it names."""

    model: type[Run | Approval | Call] = Run

    def admit(self, actor: Actor) -> str:
        found: Any = find(actor, self.model, self.scope["url_route"]["kwargs"]["id"])
        self.id: str = found.pk
        self.run: Run = found if self.model is Run else found.run
        self.role = role_in(actor, self.run.workspace_id)
        return str(self.run.pk)

    def fresh_run(self) -> Run:
        run = _WITH_ITS_WORKSPACE.get(pk=self.run.pk)
        run.workspace = run.conversation.workspace
        return run

    def conversation_changed(self) -> bool:
        """Whether anything but the passing of time may have changed what the page shows.

        A run's page also shows its children, the other runs of its conversation, and the level.
        """
        [counts] = _CONVERSATION.rows(self.run.conversation_id, self.run.pk)
        _, of_others, _, children = counts
        self.events_of_others: int | None = of_others
        state: dict[str, Any] = {"counts": counts}
        if self.run.conversation.in_draft:  # a draft is copied and discarded without an event
            draft = drafts.open_draft_of(self.run.conversation)
            state["draft"] = draft and (draft.pk, folder_of_draft(draft.pk).is_ready)
        if children:  # their rows say how old they are
            state["time"] = time.monotonic() // _AGES_SECONDS
        return self.has_changed("conversation", (state, self.role, self.access_changes))


class RunPage(RunFollower):
    """The stream follows the run's events. All else is rendered again, and sent if it differs."""

    pause = 0.03
    child_cards_sent: frozenset[str] = frozenset()

    def news(self) -> Messages:
        # The run is read last, so that it is at least as new as what the page is marked as having.
        has_changed = self.conversation_changed()
        due = Event.objects.filter(run=self.run.pk, seq__gt=self.after).order_by("seq")
        events = list(due[:_EVENTS_AT_ONCE])
        messages: Messages = []
        if events or has_changed:
            run = self.fresh_run()
            shared = shared_context(self.actor, run)
            changed = fragments.changed_by(run, events, self.window)
            messages += self._stream(changed, shared, events[-1].seq) if events else []
            if has_changed:
                sent = {fragment.seq for fragment in changed}
                messages += self._surroundings(run, shared, sent) + self._thread(run)
        messages += self._processes()
        return messages + self.if_changed("live", {"live": storage.read_live(self.run.pk)})

    def _processes(self) -> Messages:
        """Their output, a request to stop one and the end of a lease all come with no wake-up."""
        views = processes.views(self.run)
        is_running = any(view.status == ProcessStatus.RUNNING for view in views)
        self.poll_seconds = _OUTPUT_SECONDS if is_running else RunFollower.poll_seconds
        if not views or not self.has_changed("processes", (views, self.role)):
            return []
        may_act = self.role is not None and self.role.includes(Role.OPERATOR)
        context = {"run": self.run, "may_act": may_act, "processes": views}
        return self.fragment("runs/processes.html", context)

    @property
    def window(self) -> Window:
        return Window.from_query(self.query)

    def _stream(self, due: list[Fragment], shared: dict[str, Any], last: int) -> Messages:
        seen, self.after = self.after, last
        changed = []
        for fragment in due:
            self.last_seen.pop(fragment.key, None)
            changed.append({"html": fragment.render(shared), "append": fragment.seq > seen})
        return [{"seq": self.after, "fragments": changed}]

    def _surroundings(self, run: Run, shared: dict[str, Any], sent: set[int]) -> Messages:
        census = Census.of(run)
        context = shared | fragments.surroundings(run, census)
        context["diff_budget"] = DiffBudget()  # the stream may have used up the shared one
        # The content of a card never changes and may be large, so it is sent only once.
        open_now = frozenset(view.card.pk for view in context["child_cards"] if view.pending)
        context["child_cards_on_page"] = self.child_cards_sent & open_now
        self.child_cards_sent = open_now
        parts = [Fragment(template) for template in fragments.SURROUNDINGS]
        parts += fragments.unsettled(run, self.window, census, sent)
        changed = []
        for part in parts:
            html = part.render(context)
            if self.html_has_changed(part.key, html):
                changed.append({"html": html})
        return [{"fragments": changed}] if changed else []

    def _thread(self, run: Run) -> Messages:
        """A page that was opened at the head of its conversation moves on to each follow-up."""
        if not self.events_of_others:
            return []
        if self.query.get("head") and (successor := thread.successor(run)):
            return self.if_changed("next", {"next": successor.get_absolute_url()})
        if not self.has_changed("thread", self.events_of_others):
            return []
        context = thread.around(run)
        return [each for name in thread.TEMPLATES for each in self.fragment(name, context)]


class CardPage(RunFollower):
    model = Approval
    pause = 0.1

    def news(self) -> Messages:
        if not self.conversation_changed():
            return []
        card = Approval.objects.get(pk=self.id)
        context = {"view": CardView(card), "whole": True, "content_is_on_page": True}
        return self.fragment("cards/card.html", shared_context(self.actor, card.run) | context)


class VersionedPage(RunFollower):
    """For a page that may be slow to render, which must not hold up the other sockets.

    The socket sends only the page's version. When that changes, the page fetches itself again.
    """

    pause = 1.0

    def version(self) -> str:
        raise NotImplementedError

    def news(self) -> Messages:
        return self.if_changed("version", {"version": self.version()})


class TasksPage(VersionedPage):
    def version(self) -> str:
        return versions.of_tasks(self.fresh_run())


class ChangesPage(VersionedPage):
    def version(self) -> str:
        return versions.of_changes(self.fresh_run())


class CallPage(VersionedPage):
    model = Call

    def version(self) -> str:
        return versions.of_call(Call.objects.defer("args", "facts", "subject").get(pk=self.id))

    def news(self) -> Messages:
        return super().news() + self.if_changed("live", {"live": storage.read_live(self.run.pk)})
