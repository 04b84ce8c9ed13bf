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
_CLAIM_SECONDS = 120  # after which another courier takes over from one that died while sending
_POLL_SECONDS = 10


class Sender:
    """Each receiver gets a thread for as long as it has post, so a slow one delays only itself."""

    def __init__(self) -> None:
        self.busy: set[str] = set()
        self.stopping = False

    def run(self) -> None:
        with closing(wakeups.Listener(wakeups.Audience.COURIERS)) as listener, closing(connection):
            while not self.stopping:
                try:
                    pause = self._start_rounds()
                except DATABASE_TROUBLE as error:
                    logger.error("The outbox cannot be read: %s", error)
                    connection.close()
                    pause = _POLL_SECONDS
                listener.receive(pause)

    def stop(self) -> None:
        self.stopping = True
        wakeups.send(wakeups.Audience.COURIERS)

    def _start_rounds(self) -> float:
        """Gives the seconds until there may be more to do."""
        now, pause = timezone.now(), float(_POLL_SECONDS)
        waiting = Delivery.objects.filter(due_at__isnull=False).exclude(receiver__in=set(self.busy))
        for receiver_id, due_at in waiting.values_list("receiver").annotate(Min("due_at")):
            if due_at > now:
                pause = min(pause, (due_at - now).total_seconds())
            else:
                self.busy.add(receiver_id)
                threading.Thread(target=self._round, args=[receiver_id], daemon=True).start()
        return pause

    def _round(self, receiver_id: str) -> None:
        post = (
            Delivery.objects.filter(receiver=receiver_id).select_related("receiver").order_by("pk")
        )
        try:
            while not self.stopping and (due := post.filter(due_at__lte=timezone.now()).first()):
                _attempt(due)
        except Exception:
            logger.exception("Sending a notification failed")
        else:
            self.busy.discard(receiver_id)
            wakeups.send(wakeups.Audience.COURIERS)  # its next retry is not on the loop's clock yet
        finally:
            self.busy.discard(receiver_id)
            connection.close()


def _attempt(delivery: Delivery) -> None:
    row, attempts = Delivery.objects.filter(pk=delivery.pk), delivery.attempts + 1
    claim = {"attempts": attempts, "due_at": timezone.now() + timedelta(seconds=_CLAIM_SECONDS)}
    if not row.filter(attempts=delivery.attempts).update(**claim):
        return  # another host's courier has it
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
