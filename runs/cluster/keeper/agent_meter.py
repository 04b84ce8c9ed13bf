"""Between a hosted agent's relay and its run: each request to the model waits for the driver."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import wait

from runs.planners.base import Thought
from runs.relay.server import Refused
from tools.hosted.mailbox import Mailbox
from tools.hosted.news import Spent, WantsModel

# A request is paid for only when it ends, so a budget can be passed by this many.
MOST_AT_ONCE = 4
_LOOK_SECONDS = 0.05
_SECONDS_TO_CANCEL = 5


class AgentMeter:
    def __init__(self, mailbox: Mailbox) -> None:
        self._mailbox = mailbox
        self._changed = threading.Condition()
        self._under_way = 0
        self._held_until = 0.0
        self._failures = self._requests = 0
        self._last_failure = ""

    @property
    def is_busy(self) -> bool:
        return bool(self._under_way)

    @property
    def failure(self) -> str:
        """Why the model could not be asked, if no request of this turn has succeeded."""
        return self._last_failure if self._failures >= self._requests else ""

    def begin_turn(self) -> None:
        self._failures, self._requests, self._last_failure, self._held_until = 0, 0, "", 0

    def hold_back(self) -> None:
        """The agent has been told to end its turn. If it does, its request is not paid for."""
        self._held_until = time.monotonic() + _SECONDS_TO_CANCEL

    def settle(self, seconds: float) -> None:
        """Wait until the requests that are under way have been counted."""
        with self._changed:
            self._changed.wait_for(lambda: not self._under_way, seconds)

    def admit(self, has_gone: Callable[[], bool]) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._under_way < MOST_AT_ONCE)
            self._under_way += 1
        answer = self._mailbox.ask(WantsModel())
        while not answer.done() and not has_gone():
            wait([answer], _LOOK_SECONDS)
        while time.monotonic() < self._held_until and not has_gone():
            time.sleep(_LOOK_SECONDS)
        if has_gone() or not answer.result():
            self._release()
            raise Refused("The run takes no more requests.")

    def count(self, spent: Thought) -> None:
        self._requests += 1
        fields = {name: getattr(spent, name) for name in Spent.model_fields if name != "kind"}
        self._mailbox.post(Spent(**fields))
        self._release()

    def fail(self, why: str) -> None:
        self._failures += 1
        self._last_failure = why

    def _release(self) -> None:
        with self._changed:
            self._under_way -= 1
            self._changed.notify_all()
