"""The socket that keeps a run's page up to date, with pieces of HTML."""

from typing import Any

from runs import storage
from runs.live.consumer import Follower
from runs.models import Event, Run
from runs.services.access import Actor, find
from runs.web import pieces
from runs.web.runs import shared_context


class RunPage(Follower):
    pause = 0.03
    live = ("", "")

    def admit(self, actor: Actor) -> str:
        self.run_id = find(actor, Run, self.scope["url_route"]["kwargs"]["id"]).pk
        return self.run_id

    def news(self) -> list[dict[str, Any]]:
        return self._changes() + self._live_output()

    def _changes(self) -> list[dict[str, Any]]:
        due = Event.objects.filter(run=self.run_id, seq__gt=self.after).order_by("seq")
        events = list(due[:200])
        if not events:
            return []
        run = Run.objects.select_related("conversation", "workspace").get(pk=self.run_id)
        shared, seen, self.after = shared_context(self.actor, run), self.after, events[-1].seq
        changed = [
            {"html": piece.render(shared), "append": piece.seq > seen}
            for piece in pieces.changed_by(run, events)
        ]
        return [{"seq": self.after, "pieces": changed}]

    def _live_output(self) -> list[dict[str, Any]]:
        shown, self.live = self.live, storage.read_live(self.run_id)
        return [{"live": self.live}] if self.live != shown else []
