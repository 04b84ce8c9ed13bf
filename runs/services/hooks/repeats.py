"""Recognising a delivery that already has its run: by its id, its payload, its key or its alerts.

Hold the workspace's lock from `find` to `remember`, so that two deliveries cannot both be first.
"""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from runs.audit.chain import sha256
from runs.engine.state.journal import Journal
from runs.models import DeliveryMark, DeliveryOutcome, HookDelivery, Run, Sender, Trigger
from runs.senders.alertmanager import Group, group_of
from runs.senders.registry import DIALECTS
from runs.shapes import events
from tools.core.text import shorten

_MOST_ALERTS_NAMED = 10


@dataclass(frozen=True)
class Earlier:
    outcome: DeliveryOutcome
    reason: str
    run: Run


class Repeats:
    """For senders that tell of each event once. `key` is "" if the delivery has none."""

    why_no_run = ""  # if it could not start a run even as the first of its kind

    def __init__(self, delivery: HookDelivery, key: str) -> None:
        self.delivery = delivery
        self.trigger: Trigger = delivery.trigger
        self.key = [_digest("key", key)] if key else []

    def find(self) -> Earlier | None:
        for reason, digests in self._marks().items():
            if run := self._run_with(digests):
                return Earlier(DeliveryOutcome.REPEATED, reason, run)
        return None

    def remember(self, run: Run) -> None:
        self._mark(run, [digest for digests in self._marks().values() for digest in digests])

    def join(self, run: Run, by: str) -> None:
        """Only an alert joins a run."""
        raise NotImplementedError

    def _marks(self) -> dict[str, list[str]]:
        """The digests to look for, by the reason to give if one is found."""
        own_id = self.delivery.delivery_id
        by_payload = not DIALECTS[self.trigger.sender].signs_its_id
        return {
            "A delivery with this id has started a run.": [_digest("id", own_id)] if own_id else [],
            "A delivery with this very payload has started a run.": (
                [self.delivery.digest] if by_payload else []
            ),
            "A delivery with this key has started a run.": self.key,
        }

    def _run_with(self, digests: Iterable[str]) -> Run | None:
        marks = self.trigger.marks.filter(digest__in=digests)
        return Run.objects.filter(pk__in=marks.values("run")).order_by("created_at").last()

    def _mark(self, run: Run, digests: Iterable[str]) -> None:
        marks = [DeliveryMark(trigger=self.trigger, digest=each, run=run) for each in digests]
        DeliveryMark.objects.bulk_create(marks, ignore_conflicts=True)


class AlertRepeats(Repeats):
    """Alertmanager tells of a group again whenever it changes, and at intervals while it fires.

    An alert stays with its run for good. A key holds only until the group resolves or the run ends.
    """

    def __init__(self, delivery: HookDelivery, key: str) -> None:
        super().__init__(delivery, key)
        self.group: Group = group_of(delivery.payload)
        alerts = self.group.alerts
        self.alerts = {_digest("alert", alert.identity): alert.status for alert in alerts}
        self.state = _digest("state", [self.group.status, self.alerts])
        if self.group.is_resolved:
            self.why_no_run = "The alert has resolved, and it has no run."

    def find(self) -> Earlier | None:
        run = self._run_with(self.alerts) or self._run_with(self.key)
        if run is None or (run.is_final and self._has_a_new_alert()):
            return None
        if self.group.is_resolved:
            reason = "The alert has resolved."
        elif self._run_with([self.state]):
            reason = "The alert is a repeat."
        else:
            reason = "The group of alerts has changed."
        return Earlier(DeliveryOutcome.JOINED, reason, run)

    def remember(self, run: Run) -> None:
        self.trigger.marks.filter(digest__in=self.key).delete()
        self._mark(run, [*self.alerts, self.state, *self.key])

    def join(self, run: Run, by: str) -> None:
        """Tell the run by an event. Unlike a message, that answers no card and resumes nothing."""
        if not self._run_with([self.state]):
            with Journal.open(run.pk, by) as journal:
                journal.emit(self._news())
        self._mark(run, [*self.alerts, self.state])
        if self.group.is_resolved:
            self.trigger.marks.filter(digest__in=self.key, run=run).delete()

    def _has_a_new_alert(self) -> bool:
        firing = [digest for digest, status in self.alerts.items() if status == "firing"]
        return self.trigger.marks.filter(digest__in=firing).count() < len(firing)

    def _news(self) -> events.AlertChanged:
        named: dict[str, list[str]] = {"firing": [], "resolved": []}
        for alert in self.group.alerts:
            labels = ", ".join(f"{name}={value}" for name, value in alert.labels.items())
            named[alert.status].append(shorten(labels, 200))
        return events.AlertChanged(
            status=self.group.status,
            firing=named["firing"][:_MOST_ALERTS_NAMED],
            resolved=named["resolved"][:_MOST_ALERTS_NAMED],
            still_firing=len(named["firing"]),
        )


def of(delivery: HookDelivery, key: str) -> Repeats:
    kind = AlertRepeats if delivery.trigger.sender == Sender.ALERTMANAGER else Repeats
    return kind(delivery, key)


def _digest(kind: str, value: Any) -> str:
    return sha256(json.dumps([kind, value], sort_keys=True))
