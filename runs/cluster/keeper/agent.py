"""All that surrounds a hosted agent's program: its ACP session, its relay and its gateway's permit.

It does not use the database. The agent runs only while a driver listens to it, and is frozen
otherwise, so a pause or a card holds it whether or not it would wait by itself.
"""

import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import replace

import psutil

from runs.cluster.keeper.agent_meter import AgentMeter
from runs.cluster.keeper.agent_watch import Watch
from runs.data import storage
from runs.keeper.protocol import Hosting
from runs.planners.model.settings import ModelChoice
from runs.relay.server import Relay
from tools.hosted import freezing
from tools.hosted.channel import Channel, Pipes
from tools.hosted.launching import RELAY_ADDRESS, RELAY_PORT
from tools.hosted.mailbox import Mailbox
from tools.hosted.news import Heard, Instructions, TurnEnded, WantsHost
from tools.hosted.reports import Reports
from tools.network.accepting import accepting
from tools.network.namespaces import PrivateNetwork
from tools.network.permits import Destination, Permit, could_be_allowed
from tools.sandbox.output import Output

_ALONE_SECONDS = 2  # between two visits of its driver, after which it is frozen
_LONGEST_GARBAGE = 2000
_MOST_CONNECTIONS = 64


class RunningAgent:
    def __init__(
        self,
        hosting: Hosting,
        model: ModelChoice,
        permit: Permit,
        output: Output,
        show_text: Callable[[str], None],
    ) -> None:
        from tools.hosted.session import Opening, Session  # the ACP library is slow to import

        self.mailbox, self._permit, self._output = Mailbox(), permit, output
        self.family: Callable[[], list[psutil.Process]] = list
        self._watch, self._meter = Watch(), AgentMeter(self.mailbox)
        self._relay = Relay(model, hosting.key, self._meter)
        self._reports = Reports(self.mailbox, output.redactor, hosting.folder, show_text)
        self._session = Session(
            Channel(Pipes(hosting.pipes), self.mailbox, self._watch.note_message, self._log),
            Opening(hosting.folder, hosting.earlier_session),
            self._reports,
            self.mailbox,
            storage.blobs(),
            self._end_turn,
        )
        self._lock = threading.RLock()
        self._asked_hosts: dict[str, Future[bool]] = {}
        self._prompt = self._interrupted = self._failure = ""
        self._is_frozen = self._is_resting = False
        self._last_visit = self._next_freeze = time.monotonic()
        permit.ask = self._ask_for_host

    @contextmanager
    def serving(self, network: PrivateNetwork) -> Iterator[None]:
        """Start the program inside this block. Raises OSError or NoPrivateNetwork."""
        with network.bind(RELAY_ADDRESS, RELAY_PORT) as listener:
            listener.listen()
            self._session.start()
            try:
                with accepting(listener, self._relay.serve, most=_MOST_CONNECTIONS):
                    yield
            finally:
                self._session.close()
                self.mailbox.close()
                self._meter.settle(2)

    def listen(self, told: Instructions, seconds: float) -> Heard:
        """Carry out the instructions, which may be repeats. Then wait that long for news."""
        with self._lock:
            self._last_visit = time.monotonic() + seconds
            self._permit.reach = replace(self._permit.reach, hosts=tuple(told.hosts))
            if told.hold:
                self._freeze()
            else:
                self._follow(told)
        news = self.mailbox.read(told.heard, 0 if told.hold else seconds)
        self._last_visit = time.monotonic()
        return Heard(news=news)

    def tend(self) -> str:
        """Call this often. It returns why the agent has to be stopped, if it has."""
        with self._lock:
            is_alone = time.monotonic() > self._last_visit + _ALONE_SECONDS
            if (is_alone or self._is_frozen) and time.monotonic() > self._next_freeze:
                self._freeze()
            if self._is_frozen or self._meter.is_busy or self.mailbox.awaits_an_answer:
                self._watch.excuse()
        silence = self._watch.problem(in_a_call=self._reports.has_a_call_running)
        if problem := self._failure or self._session.problem:
            return f"{problem} {self._meter.failure}".strip()
        return silence

    def _follow(self, told: Instructions) -> None:
        if told.prompt and told.prompt.id != self._prompt:
            self._prompt, self._is_resting = told.prompt.id, False
            self._meter.begin_turn()
            self._session.prompt(told.prompt)
        if told.interrupt == self._prompt != self._interrupted and not self._is_resting:
            self._interrupted = told.interrupt
            self._meter.hold_back()
            self._session.interrupt()
        for number, yes in told.answers.items():
            self.mailbox.answer(number, yes)
        if self._is_frozen and not self._is_resting:
            freezing.thaw(self.family())
            self._is_frozen = False

    def _freeze(self) -> None:
        freezing.freeze(self.family)
        self._is_frozen = True
        self._next_freeze = time.monotonic() + _ALONE_SECONDS  # a timer of its own could wake it

    def _end_turn(self, summary: str, was_cut_short: bool) -> None:
        self._meter.settle(2)
        if self._meter.failure and not was_cut_short:
            self._failure = "The agent got no answer from its model."
            return
        with self._lock:
            self._is_resting = True
            self._freeze()
        self.mailbox.post(TurnEnded(summary=summary, was_cut_short=was_cut_short))

    def _log(self, line: bytes) -> None:
        self._watch.note_garbage()
        self._output.add(line[:_LONGEST_GARBAGE].rstrip() + b"\n")

    def _ask_for_host(self, destination: Destination) -> None:
        """Connections to one host share a question."""
        if not could_be_allowed(destination, self._permit.reach):
            return
        host = str(destination)
        with self._lock:
            if host not in self._asked_hosts or self._asked_hosts[host].done():
                self._asked_hosts[host] = self.mailbox.ask(WantsHost(host=host))
            answer = self._asked_hosts[host]
        answer.result()
