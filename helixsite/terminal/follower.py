"""Following a run and its children, until it ends or is left."""

import time
from enum import IntEnum
from typing import Any

from helix_operator.client import ApiError, Client
from helix_operator.shapes import FINAL, Card, Change, Run
from helixsite.terminal import cards, prompts, report
from helixsite.terminal.feed import Feed
from helixsite.terminal.screen import Screen, task_line
from helixsite.terminal.text import line

_POLL_SECONDS = 0.3


class Exit(IntEnum):
    COMPLETED = 0
    FAILED = 1
    LEFT_WAITING = 3
    INTERRUPTED = 130


class Follower:
    def __init__(self, client: Client, screen: Screen, run: Run, *, may_ask: bool) -> None:
        self._client, self._screen, self._may_ask = client, screen, may_ask
        self._top = Feed(run)
        self._feeds = [self._top]
        self._card: Card | None = None

    @property
    def _url(self) -> str:
        return self._client.page_of(self._top.run.id)

    def follow(self) -> Exit:
        self._screen.show(line((self._top.run.title or "Run", "bold"), "  ", self._url))
        try:
            return self._loop()
        except (KeyboardInterrupt, EOFError):
            self._screen.hide_tasks()
            self._screen.show(line(), line(("The run is left going: ", "yellow"), self._url))
            waiting = self._card or self._paused()
            return Exit.LEFT_WAITING if waiting else Exit.INTERRUPTED
        finally:
            self._screen.hide_tasks()

    def report(self) -> dict[str, Any]:
        """The run as it was last seen."""
        card = self._card.model_dump() if self._card else None
        return {**self._top.run.model_dump(), "url": self._url, "approval": card}

    def _loop(self) -> Exit:
        while True:
            top = self._top
            # In this order, so that the run is no older than the card, nor the lines than the run.
            self._card = next(iter(self._client.open_cards(top.run.id)), None)
            top.run = self._client.get_run(top.run.id)
            news = self._read_events()
            if top.run.status in FINAL:
                if self._follow_the_revision():
                    continue
                return self._end()
            paused = None if news else self._paused()
            if not self._may_ask and (self._card or paused):
                return self._leave_waiting()
            if self._card:
                self._decide(self._card)
            elif paused:
                self._go_on(paused.run)
            else:
                self._screen.show_tasks(top.run)
                time.sleep(_POLL_SECONDS)
                # Every change has an event, and they are much cheaper to ask for than the run.
                while not (news or self._read_events()):
                    time.sleep(_POLL_SECONDS)

    def _follow_the_revision(self) -> bool:
        """A runbook cannot revise its draft, so a new run does. Return whether there is one."""
        run = self._top.run
        if not self._top.sent_back:
            return False
        newest = next(each for each in self._client.runs_in(run.conversation) if not each.parent)
        if newest.id == run.id:
            return False
        self._top = Feed(newest)
        self._feeds = [self._top]
        self._screen.show(line(), line((newest.title, "bold"), "  ", self._url))
        return True

    def _read_events(self) -> bool:
        """Show what is new, and say whether there was any."""
        news = False
        for feed in self._feeds:  # it grows as children appear
            if feed.status in FINAL:
                continue
            events = self._client.events(feed.run.id, after=feed.seq)
            if any(event.type == "plan" for event in events):
                feed.titles |= {
                    task.id: task.title for task in self._client.get_run(feed.run.id).tasks
                }
            self._screen.show(*(told for event in events for told in feed.take(event)))
            delegations = (event for event in events if event.type == "delegated")
            for child in (
                self._client.get_run(id) for each in delegations for id in each.data["runs"]
            ):
                self._feeds.append(Feed(child, label=f"[{child.agent or 'child'}] "))
            news |= bool(events)
        return news

    def _paused(self) -> Feed | None:
        """A terminal sits out a pause that someone asked for, as they will resume it there."""
        paused = (feed for feed in self._feeds if feed.status == "paused")
        return next((feed for feed in paused if feed.rejected or not self._may_ask), None)

    def _show(self, card: Card) -> None:
        unreviewed: list[Change] = []
        if cards.unreviewed_files(card):
            try:
                unreviewed = self._client.get_draft(self._top.run.conversation).changes
            except ApiError as error:  # the draft has just ended, and the card with it
                if error.status not in (404, 409):
                    raise
        self._screen.show(*cards.draw(card, unreviewed))

    def _decide(self, card: Card) -> None:
        self._screen.hide_tasks()
        prompts.forget_typing()
        self._show(card)
        shown: dict[str, Any] = {}
        if card.approvals_needed > 1:  # so that it is refused if it has become the last
            shown["approvals_needed"] = card.approvals_needed
        while True:
            try:
                self._client.decide(card, **prompts.decision(self._screen, card), **shown)
            except ApiError as error:
                if error.status not in (400, 409):
                    raise
                self._screen.notice(str(error))
                if error.status == 400:
                    continue
            self._card = None
            return

    def _go_on(self, run: Run) -> None:
        self._screen.hide_tasks()
        prompts.forget_typing()
        text = prompts.message(self._screen)
        try:
            # A message to a run that has ended meanwhile would start another.
            if (status := self._client.get_run(run.id).status) != "paused":
                self._screen.notice(f"Nothing was sent: the run is {status} by now.")
            elif text in ("", prompts.STOP):
                (self._client.cancel if text else self._client.resume)(run.id)
            else:
                self._client.send_message(run, text)
        except ApiError as error:
            if error.status not in (400, 409):
                raise
            self._screen.notice(str(error))

    def _leave_waiting(self) -> Exit:
        self._screen.hide_tasks()
        if card := self._card:
            self._show(card)
            where = self._client.page_of(card.run)
            self._screen.notice(
                f"The run is waiting. Decide ({', '.join(card.choices)}) at {where}"
            )
        elif paused := self._paused():
            where = self._client.page_of(paused.run.id)
            self._screen.notice(f"The run is paused. Resume it at {where}")
        return Exit.LEFT_WAITING

    def _end(self) -> Exit:
        run, self._card = self._top.run, None
        completed = run.status == "completed"
        self._screen.hide_tasks()
        self._screen.show(line(), *map(task_line, run.tasks))
        self._screen.show(*report.draw(self._client.get_report(run.id), self._top.last_said))
        if run.draft and run.draft in {draft.id for draft in self._client.open_drafts()}:
            self._screen.notice("The draft is still open. Review or discard it on the run's page.")
        style = "bold green" if completed else "bold red"
        ending = (run.result or {}).get("ending")
        shown = f"ended as {ending}" if ending and not completed else run.status
        self._screen.show(line((f"Run {shown}", style), "  ", self._url))
        return Exit.COMPLETED if completed else Exit.FAILED
