"""The planner of an outside agent's thread: it proposes what the agent has asked at the gate."""

from django.utils import timezone

from runs.models import Run
from runs.planners.base import Planner, Proposal, Reply, Scene
from runs.planners.controls import Finish, Rest
from tools.core.text import count

IDLE_SECONDS = 3600


class GatePlanner(Planner):
    def __init__(self, run: Run) -> None:
        self.run = run

    def propose(self, scene: Scene) -> Reply:
        requests = self.run.gate_requests
        if asked := requests.filter(position=None, withdrawn=False).order_by("pk").first():
            asked.position = self.run.last_call + 1
            asked.save(update_fields=["position"])
            return Reply([Proposal(asked.tool, asked.args)])
        latest = self.run.events.filter(type="call.status").order_by("seq").last()
        idle = (timezone.now() - (latest.at if latest else self.run.created_at)).total_seconds()
        if idle < IDLE_SECONDS:
            return Reply([Proposal(Rest.name, {"seconds": IDLE_SECONDS - idle})])
        summary = f"The agent asked about {count(requests.count(), 'call')}, and then fell silent."
        return Reply([Proposal(Finish.name, {"summary": summary})])
