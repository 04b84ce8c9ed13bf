"""django-q2's ORM broker, changed to wait for a wake-up instead of polling all the time."""

from typing import Any

from django_q.brokers.orm import ORM

from runs.wakeups import wakeups

_FALLBACK_POLL_SECONDS = 2


class WakingBroker(ORM):  # type: ignore[misc]
    _listener: wakeups.Listener | None = None

    def enqueue(self, task: str) -> Any:
        task_id = super().enqueue(task)
        wakeups.send(wakeups.Audience.BROKERS)
        return task_id

    def dequeue(self) -> Any:
        self._listener = self._listener or wakeups.Listener(wakeups.Audience.BROKERS)
        tasks = super().dequeue()
        if not tasks:
            self._listener.receive(_FALLBACK_POLL_SECONDS)
        return tasks
