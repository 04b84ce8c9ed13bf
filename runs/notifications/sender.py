"""Emptying the outbox. It runs beside the drivers and not in them, so it never holds up a run."""

import logging
import threading
from contextlib import closing
from datetime import timedelta

from django.db import connection
from django.db.models import Min
from django.utils import timezone

from runs.errors import DATABASE_TROUBLE
from runs.models import Delivery, Receiver
from runs.notifications import channels
from runs.wakeups import wakeups

logger = logging.getLogger(__name__)

RETRY_SECONDS = (5, 30, 120, 600, 1800, 7200, 21600)
_CLAIM_SECONDS = 120  # after this, another sender takes over from one that died while sending
_POLL_SECONDS = 10


class Sender:
    """Sends each receiver's notices on a thread of its own, so a slow one delays no other."""

    def __init__(self) -> None:
        self.busy: set[str] = set()
        self.stopping = False

    def run(self) -> None:
        with closing(wakeups.Listener(wakeups.Audience.SENDERS)) as listener, closing(connection):
            while not self.stopping:
                try:
                    pause = self._start_threads()
                except DATABASE_TROUBLE as error:
                    logger.error("The outbox cannot be read: %s", error)
                    connection.close()
                    pause = _POLL_SECONDS
                listener.receive(pause)

    def stop(self) -> None:
        self.stopping = True
        wakeups.send(wakeups.Audience.SENDERS)

    def _start_threads(self) -> float:
        """Start sending whatever is due. Returns the seconds until there may be more to do."""
        now = timezone.now()
        pause = float(_POLL_SECONDS)
        waiting = Delivery.objects.filter(due_at__isnull=False).exclude(receiver__in=set(self.busy))
        for receiver_id, due_at in waiting.values_list("receiver").annotate(Min("due_at")):
            if due_at > now:
                pause = min(pause, (due_at - now).total_seconds())
            else:
                self.busy.add(receiver_id)
                threading.Thread(target=self._send_due, args=[receiver_id], daemon=True).start()
        return pause

    def _send_due(self, receiver_id: str) -> None:
        deliveries = (
            Delivery.objects.filter(receiver=receiver_id).select_related("receiver").order_by("pk")
        )
        try:
            while not self.stopping and (
                due := deliveries.filter(due_at__lte=timezone.now()).first()
            ):
                _attempt(due)
        except Exception:
            logger.exception("Sending a notification failed")
        else:
            self.busy.discard(receiver_id)
            wakeups.send(wakeups.Audience.SENDERS)  # so that the loop schedules the next retry
        finally:
            self.busy.discard(receiver_id)
            connection.close()


def _attempt(delivery: Delivery) -> None:
    row = Delivery.objects.filter(pk=delivery.pk)
    attempts = delivery.attempts + 1
    claim = {"attempts": attempts, "due_at": timezone.now() + timedelta(seconds=_CLAIM_SECONDS)}
    if not row.filter(attempts=delivery.attempts).update(**claim):
        return  # another host's sender has claimed it
    if not Receiver.entitled().filter(pk=delivery.receiver_id).exists():
        row.delete()  # the access was lost while the notice waited
        return
    try:
        channels.send(delivery)
    except channels.Undelivered as error:
        logger.warning("A notification to %s failed. %s", delivery.receiver.label, error)
        delays = [timedelta(seconds=seconds) for seconds in RETRY_SECONDS[attempts - 1 :]]
        row.update(error=str(error), due_at=timezone.now() + delays[0] if delays else None)
    else:
        row.delete()
