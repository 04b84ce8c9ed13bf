"""A keeper's hosted agents. One is remembered after its end, until its last news is read."""

from runs.cluster.keeper.kept_agent import KeptAgent
from runs.models import ACTIVE, Run
from tools.hosted.news import Heard, Instructions

_STOP_SECONDS = 15
_RUN_HAS_ENDED = "Its run has ended."


class Agents:
    def __init__(self) -> None:
        self._by_key: dict[str, KeptAgent] = {}

    def add(self, agent: KeptAgent) -> None:
        self._by_key[agent.launch.key] = agent

    def listen(self, key: str, told: Instructions) -> Heard:
        agent = self._by_key.get(key)
        heard = agent.listen(told) if agent else Heard(is_gone=True)
        if heard.is_gone:
            self._by_key.pop(key, None)
        return heard

    def make_way(self) -> None:
        """Wait for the agents of runs that have ended, as one may have the next agent's port."""
        for agent in self.look():
            agent.join(_STOP_SECONDS)

    def look(self) -> list[KeptAgent]:
        """Stop the agents whose runs have ended, and return them."""
        agents = list(self._by_key.values())
        if not agents:
            return []
        active = Run.objects.filter(pk__in=[each.run_id for each in agents], status__in=ACTIVE)
        wanted = set(active.values_list("pk", flat=True))
        unwanted = [each for each in agents if each.run_id not in wanted]
        for agent in unwanted:
            agent.stop(_RUN_HAS_ENDED)
            if not agent.is_alive():
                self._by_key.pop(agent.launch.key, None)
        return unwanted
