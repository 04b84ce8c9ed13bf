"""The background process of a hosted agent."""

from contextlib import AbstractContextManager
from functools import partial

from runs.cluster.keeper.agent import RunningAgent
from runs.cluster.keeper.kept import Kept
from runs.data import storage
from runs.keeper.protocol import Hosting
from runs.planners.model.settings import ModelChoice
from tools.background import Launch
from tools.hosted.launching import with_a_direct_way_to_the_relay
from tools.hosted.news import Heard, Instructions
from tools.network.gateway import Gateway
from tools.network.namespaces import PrivateNetwork
from tools.sandbox.base import Sandbox, Spec

_LISTENING_SECONDS = 1.0  # so long may a pause or a cancel take to be noticed


class KeptAgent(Kept):
    grace_seconds = 0  # it may be frozen

    def __init__(
        self,
        launch: Launch,
        sandbox: Sandbox,
        network: PrivateNetwork,
        gateway: Gateway,
        hosting: Hosting,
        model: ModelChoice,
    ) -> None:
        super().__init__(launch, sandbox, network, gateway)
        self.run_id = hosting.run
        show_text = partial(storage.write_live, hosting.run, "turn")
        self.agent = RunningAgent(hosting, model, self.permit, self.output, show_text)
        self.agent.family = self.family

    def listen(self, told: Instructions) -> Heard:
        if not self.agent.mailbox.is_closed:
            return self.agent.listen(told, _LISTENING_SECONDS)
        self.join(_LISTENING_SECONDS)  # its row has to say how it ended
        has_ended = not self.is_alive()
        news = self.agent.mailbox.read(told.heard, 0)
        return Heard(news=news, is_gone=has_ended and not news)

    def ports_now(self) -> dict[int, str]:
        """It gets no preview, as a port of its own would let any member command it."""
        return {}

    def run(self) -> None:
        try:
            super().run()
        finally:
            self.agent.mailbox.close()

    def _spec(self) -> Spec:
        return with_a_direct_way_to_the_relay(super()._spec())

    def _surroundings(self) -> AbstractContextManager[None]:
        return self.agent.serving(self.network)

    def _tend(self) -> None:
        if problem := self.agent.tend():
            self.stop(problem)
