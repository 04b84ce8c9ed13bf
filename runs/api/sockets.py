"""`/ws/runs/{id}/?after=SEQ`: a run's events, in order and without gaps."""

import json
from functools import partial

from runs.api.shapes import as_json
from runs.live import hub
from runs.live.consumer import Follower, on_database_thread
from runs.models import Event, Run
from runs.services.access import Actor, find

_AT_ONCE = 200


class RunEvents(Follower):
    uses_readers_zone = False  # the API's times are UTC

    def admit(self, actor: Actor) -> str:
        self.run_id = find(actor, Run, self.scope["url_route"]["kwargs"]["id"]).pk
        return self.run_id

    async def send_news(self) -> bool:
        read = partial(on_database_thread, partial(_events, self.run_id, self.after))
        events = await hub.read_once(self.run_id, self.after, read)
        for seq, text in events:
            await self.send(text)
            self.after = seq
        return len(events) == _AT_ONCE


def _events(run_id: str, after: int) -> list[tuple[int, str]]:
    due = Event.objects.filter(run=run_id, seq__gt=after).order_by("seq")[:_AT_ONCE]
    return [(event.seq, json.dumps(as_json(event))) for event in due]
