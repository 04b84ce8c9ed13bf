"""What a tool is given: its workspace, its limits and the means to stop."""

import threading
import time
from collections.abc import Callable, Collection, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from tools.background import Processes, SharedLoopback
from tools.core.attached import Attached
from tools.core.blobs import Blobs
from tools.core.errors import Interrupted, Refused
from tools.core.images import scaled
from tools.core.risk import Risk
from tools.core.text import shorten, storable
from tools.git.location import Repository
from tools.network.permits import Listed
from tools.sandbox.base import Sandbox
from tools.sandbox.limits import Limits
from tools.secrets.connections import Keyring
from tools.secrets.redaction import Redactor
from tools.secrets.secret_files import SecretFiles, values_in
from tools.workspace.paths import Place, WorkspacePaths


@dataclass(frozen=True)
class Seen:
    """An earlier call, through which a model may know a file."""

    tool: str
    args: Mapping[str, Any]
    output: str  # empty unless the model has been given all of it
    change_set: str  # the hash of what it applied, if anything


@dataclass
class Context:
    """Everything that a tool is given. A new one is made for each attempt at a call."""

    workspace_paths: WorkspacePaths
    sandbox: Sandbox
    blobs: Blobs
    scratch: Path  # the run's own folder, which is removed when the run ends
    variables: Mapping[str, str] = field(default_factory=dict)
    hidden: Mapping[str, str] = field(default_factory=dict)  # Helix's own keys: value to label
    keyring: Keyring = field(default_factory=Keyring)
    used_connections: Collection[str] = ()  # those whose first use a person has approved
    risks: Mapping[str, Risk] = field(default_factory=dict)  # of MCP tools, set by an admin
    # The files that this run made, each with the hash of what it last put there.
    created: Mapping[str, str] = field(default_factory=dict)
    # The hashes of the change sets that this run has applied, for a call that asks for them.
    history: Sequence[str] = ()
    # What a model has been shown of the file that it replaces. None: no model wrote the call.
    seen: Sequence[Seen] | None = None
    for_a_model: bool = False  # a model reads the result, and no program takes it as data
    attached: Mapping[str, Place] = field(default_factory=dict)  # the attachment that a call names
    is_evidence: bool = False  # a promotion may rest on its result
    listed: Listed | None = None  # None if an approved command shares the host's network
    shown_hosts: Collection[str] | None = None  # those on which the call's verdict was given
    processes: Processes | None = None  # set for a run in a draft
    limits: Limits = field(default_factory=Limits)
    proposing: bool = False  # there is no verdict yet: the function may only return a change set
    claimant: str = ""  # the run's id, if only this proposal will need the contents that it stores
    run_id: str = ""
    idempotency_key: str = ""  # the same for every attempt at one call
    stop: threading.Event = field(default_factory=threading.Event)
    show_output: Callable[[str], None] = lambda text: None  # the latest output, for watchers
    timeout: float = field(default=float("inf"), init=False)
    _deadline: float = field(default=float("inf"), init=False)

    @property
    def root(self) -> Path:
        return self.workspace_paths.root

    @property
    def seconds_left(self) -> float:
        return self._deadline - time.monotonic()

    @cached_property
    def secret_files(self) -> SecretFiles:
        return SecretFiles.find(self.workspace_paths)

    @cached_property
    def repository(self) -> Repository | None:
        """The workspace's repository, found once for all that sets a command up."""
        return self.workspace_paths.repository

    @property
    def outer_repository(self) -> Repository | None:
        return self.workspace_paths.if_outside(self.repository)

    @cached_property
    def shared_loopback(self) -> SharedLoopback | None:
        return self.processes.shared_loopback() if self.processes else None

    @cached_property
    def redactor(self) -> Redactor:
        return Redactor({**self.secret_files.values(), **self.keyring.hidden, **self.hidden})

    def for_an_attempt(self, idempotency_key: str) -> "Context":
        """A copy for one attempt at a call. This context must not have been used yet."""
        own = copy(self)
        own.idempotency_key = idempotency_key
        own.stop = threading.Event()
        return own

    def start_clock(self, timeout: float) -> None:
        self.timeout = timeout
        self._deadline = time.monotonic() + timeout

    def checkpoint(self) -> None:
        """Raises if the call has to end. Long loops call this as they go."""
        if self.stop.is_set():
            raise Interrupted("Stopped before it finished.")
        if self.seconds_left <= 0:
            raise Interrupted(f"Timed out after {self.timeout:g} s.")

    def also_redact(self, values: Mapping[str, str]) -> None:
        self.redactor = self.redactor.including(values)

    def redact_contents_of(self, place: Place) -> None:
        """Redact a secret file's values, in case the search of the workspace did not reach it."""
        if place.secret:
            self.also_redact(values_in(place.path))

    def clean_name(self, name: str) -> str:
        return shorten(storable(self.redactor.redact(name)), 200)

    def keep_image(self, name: str, data: bytes) -> Attached:
        """Scale an image, and store it. Raises ToolError if it is damaged or huge."""
        name = self.clean_name(name)
        kept = Attached.image(name, scaled(name, data, self.checkpoint), self.blobs)
        self.blobs.settle()
        return kept

    def refuse_redacted(self, text: str) -> None:
        if "[redacted:" in text and (mark := self.redactor.mark_in(text)):
            raise Refused(
                f"{mark} stands in for a secret that you were not shown. Writing it would destroy "
                "the real value. Use edit_file on the other lines only."
            )
