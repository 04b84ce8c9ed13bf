"""What a sandbox is: something that starts a program with a given view of the machine."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from enum import Enum, auto
from pathlib import Path

from tools.sandbox.process import DidNotStart, Process


@dataclass(frozen=True)
class Bind:
    """A file or folder of the host, seen at `target`."""

    source: Path
    target: Path
    writable: bool = False

    @classmethod
    def in_place(cls, path: Path, *, writable: bool = False) -> "Bind":
        return cls(path, path, writable)


@dataclass(frozen=True)
class Layer:
    """A copy-on-write view of the `lower` folders. Every change goes to `upper`."""

    lower: Sequence[Path]  # lowest first
    upper: Path
    work: Path  # an empty folder beside `upper`, for the kernel's own use
    target: Path


@dataclass(frozen=True)
class Blank:
    """An empty folder that hides whatever is at `target`."""

    target: Path


Mount = Bind | Layer | Blank


class Network(Enum):
    NONE = auto()  # only a loopback of its own
    HOST = auto()


@dataclass(frozen=True)
class Namespaces:
    """A private network that is there already. Both paths are in /proc."""

    user: str  # the user namespace that owns it
    net: str


@dataclass(frozen=True)
class Spec:
    """One program, and all that it gets beside the system's own programs and libraries."""

    command: Sequence[str]
    cwd: Path
    variables: Mapping[str, str] = field(default_factory=dict)
    mounts: Sequence[Mount] = ()  # a later one covers an earlier one
    # These become read-only last, once the mounts inside them have their mount points.
    read_only_at_last: Sequence[Path] = ()
    network: Network | Namespaces = Network.NONE
    most_processes: int = 8192  # stops a fork bomb between two measurements of the real limit
    lasts_with_children: bool = False  # after a success, it goes on until its children have ended


@dataclass(frozen=True)
class CommandLine:
    words: Sequence[str]
    variables: Mapping[str, str]


class Sandbox(ABC):
    problem: str = ""  # why programs run unconfined; empty if they are confined
    remedy: str = ""  # what an admin can do about the problem
    overlay: bool = False  # whether it can mount a Layer

    @property
    def works(self) -> bool:
        return not self.problem

    @abstractmethod
    def start(self, spec: Spec) -> Process:
        """Use the process as a context manager, on the thread that started it."""

    @abstractmethod
    def command_line(self, spec: Spec, resources: ExitStack) -> CommandLine:
        """The command line for a library that starts the program itself.

        Start it in a session of its own. Keep the starting thread alive, and `resources` open,
        for as long as it runs. It dies with Helix.
        """

    def remount(self, pid: int, bind: Bind) -> bool:
        """Make a bind of a running `command_line` writable or read-only, as `bind` says.

        Return whether that worked. It does not while the program has a file there open for writing.
        """
        return False

    @abstractmethod
    def without_effects(self) -> tuple[str, ...]:
        """The words to put before a trusted program, so that it can read but change nothing."""

    def as_owner_of_networks(self) -> tuple[str, ...]:
        """The words to put before a trusted program, so that it can make network namespaces.

        Raises DidNotStart if this sandbox could not join one.
        """
        raise DidNotStart(self.problem or "This sandbox cannot join a private network.")
