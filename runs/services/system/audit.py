"""Verifying the audit trail. It streams, and may run while Helix works."""

import json
from collections.abc import Iterator
from itertools import groupby, islice
from operator import itemgetter
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, OuterRef, QuerySet, Subquery

from runs.audit import chain, ledger
from runs.data import storage
from runs.engine.state import cards
from runs.models import Approval, Decision, Event, Ledger, Run
from runs.services.access import Actor, require_admin
from runs.shapes.events import RunPruned
from tools.core.blobs import hash_file

_CHUNK = 2000


class Break(Exception):
    """The first inconsistency that verification found."""


def verify() -> int:
    """Verify the whole trail and return the number of events. Raises Break."""
    events = _the_ledger() + _the_runs()
    _no_run_is_gone()
    _runs_agree()
    _decisions_agree()
    _cards_agree()
    return events


def note_export(*, actor: Actor, filters: str) -> None:
    require_admin(actor, "export the audit trail")
    with transaction.atomic():
        ledger.record(actor.name, "audit.exported", filters=filters)


def _the_ledger() -> int:
    anchor = ledger.anchor()
    end = Ledger.objects.values_list("seq", "head").first() or (0, "")
    entries = Event.objects.filter(run=None).order_by("seq").values_list("mac", *chain.SIGNED)
    count = _follow("the ledger", entries.iterator(_CHUNK), *end)
    if anchor and not ledger.holds(*anchor):
        raise Break(
            f"The ledger has lost entry {anchor[0]}, which {ledger.anchor_path()} records. "
            "The database was emptied, or put back to an older copy."
        )
    return count


def _the_runs() -> int:
    """Verify each run's chain. One query reads events and heads, so they are consistent."""
    own = Run.objects.filter(pk=OuterRef("run"))
    if stray := Event.objects.exclude(run=None).filter(~Exists(own)).first():
        raise Break(f"Run {stray.run_id} was removed, and has left its events behind.")
    if bare := Run.objects.filter(~Exists(Event.objects.filter(run=OuterRef("pk")))).first():
        raise Break(f"All events of run {bare.pk} were removed.")
    events = Event.objects.exclude(run=None).order_by("run", "seq")
    rows = events.values_list("run__seq", "run__head", "mac", *chain.SIGNED).iterator(_CHUNK)
    return sum(
        _follow(f"run {run_id}", (row[2:] for row in own_rows), last, head)
        for (last, head, run_id), own_rows in groupby(rows, itemgetter(0, 1, 3))
    )


def _follow(name: str, rows: Iterator[tuple[Any, ...]], last: int, final_head: str) -> int:
    head, count, reached = "", 0, False
    for count, (mac, *signed) in enumerate(rows, 1):
        if signed[1] != count:
            raise Break(f"Event {count} of {name} was removed.")
        expected, head = chain.link(head, signed)
        if mac != expected:
            raise Break(f"Event {count} of {name} was edited or moved, or the audit key differs.")
        if count == last and head == final_head:
            reached = True  # newer events may follow, if Helix is running
    if not reached and (count or last):
        raise Break(f"The end of {name} was cut off after event {count}.")
    return count


def _no_run_is_gone() -> None:
    entries = Event.objects.filter(run=None, type=ledger.RUN_CREATED).order_by("seq")
    texts = entries.values_list("text", flat=True).iterator(_CHUNK)
    while created := {json.loads(text)["run"] for text in islice(texts, 500)}:
        if gone := created - set(Run.objects.filter(pk__in=created).values_list("pk", flat=True)):
            raise Break(f"Run {min(gone)} was removed.")


def _runs_agree() -> None:
    runs = Run.objects.only("goal", "runbook", "started_by", "parent", "workspace")
    for run in _with_event(runs, "pk", seq=1).iterator(_CHUNK):
        work = chain.by_hash({"goal": run.goal, "runbook": run.runbook})
        started = run.parent_id or run.started_by == run.event_actor
        if not (started and work.items() <= json.loads(run.event_text).items()):
            raise Break(f"Run {run.pk} disagrees with its first event.")


def _decisions_agree() -> None:
    for row in _with_event(Decision.objects.select_related("user"), "approval__run").iterator(
        _CHUNK
    ):
        names = {row.actor, row.user.username if row.user else row.actor}
        recorded = json.loads(row.event_text or "{}")
        about = {key: recorded.get(key) for key in ("kind", "tool", "risk", "about")}
        claimed = {**about, "approval": row.approval_id, **chain.by_hash(cards.said_in(row))}
        if recorded != claimed or names != {row.event_actor} or row.event_at != row.at:
            raise Break(f"Decision {row.pk} disagrees with event {row.seq} of run {row.event_run}.")
    own = Decision.objects.filter(approval__run=OuterRef("run"), seq=OuterRef("seq"))
    if event := Event.objects.exclude(choice=None).filter(~Exists(own)).first():
        raise Break(f"The decision of event {event.seq} of run {event.run_id} was removed.")


def _cards_agree() -> None:
    """Verify what each approver saw: the card's arguments, reasons and diff."""
    blobs = storage.blobs()
    for card in _with_event(Approval.objects.all(), "run").iterator(_CHUNK):
        recorded = json.loads(card.event_text or "{}")
        shown = {name: getattr(card, name) for name in ("preview", "reasons", "choices")}
        shown["digest"] = cards.digest_of(card)
        if any(recorded.get(key) != value for key, value in shown.items()):
            raise Break(f"Card {card.pk} disagrees with event {card.seq} of run {card.run_id}.")
        path = blobs.path(card.preview)
        if card.preview and not (
            hash_file(path) == card.preview if path.is_file() else _pruned(card)
        ):
            raise Break(f"The diff that card {card.pk} showed was changed or removed: {path}")
    own = Approval.objects.filter(run=OuterRef("run"), seq=OuterRef("seq"))
    if event := Event.objects.filter(~Exists(own), type="approval.opened").first():
        raise Break(f"The card of event {event.seq} of run {event.run_id} was removed.")


def _pruned(card: Approval) -> bool:
    """Whether retention pruned the run. Trust the signed event, not a column anyone could set."""
    return Event.objects.filter(run=card.run_id, seq__gt=card.seq, type=RunPruned.type).exists()


def _with_event(rows: QuerySet[Any], run: str, seq: int | None = None) -> QuerySet[Any]:
    event = Event.objects.filter(run=OuterRef(run), seq=seq or OuterRef("seq"))
    columns = {f"event_{name}": Subquery(event.values(name)) for name in ("text", "actor", "at")}
    annotated: QuerySet[Any] = rows.annotate(event_run=F(run), **columns)
    return annotated.order_by("pk")
