"""`/ws/runs/{id}/?after=SEQ`: a run's events, in order and without gaps."""

from typing import Any

from runs.api.shapes import as_json
from runs.live.consumer import Follower
from runs.models import Event, Run
from runs.services.access import Actor, find


class RunEvents(Follower):
    def admit(self, actor: Actor) -> str:
        self.run_id = find(actor, Run, self.scope["url_route"]["kwargs"]["id"]).pk
        return self.run_id

    def news(self) -> list[dict[str, Any]]:
        due = Event.objects.filter(run=self.run_id, seq__gt=self.after).order_by("seq")
        events = list(due[:200])
        self.after = events[-1].seq if events else self.after
        return [as_json(event) for event in events]
