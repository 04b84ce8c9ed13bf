"""What parsing alone can tell about a command line."""

from dataclasses import dataclass
from enum import StrEnum

from tools.core.risk import Risk
from tools.workspace.paths import Place


class Nature(StrEnum):
    """What a part is, as far as the risk of its rehearsed effect depends on it."""

    READ = "read"  # changes nothing: `ls`, `grep`, `cd`, a linter, `kubectl get`
    TEST = "test"  # a known test runner, which may leave reports and build output
    FORMAT = "format"  # a known formatter, or a linter that fixes
    SHELVE = "shelve"  # `git switch`, `git stash`: removes files that git keeps
    ACTION = "action"  # any other program whose purpose we know: `cp`, `git push`, `> file`
    CODE = "code"  # code that we cannot read: `python x.py`, `make`, an unknown program


class Removal(StrEnum):
    """A destructive use whose whole effect a rehearsal shows, so that the rehearsal judges it."""

    DELETE = "deletes"  # `rm`, `find -delete`, `git clean`
    RESTORE = "restores"  # `git checkout FILE` and `git restore`, which discard edits


@dataclass(frozen=True)
class Invocation:
    """A program as it is run, whatever wraps it and wherever its options stand."""

    words: tuple[str | None, ...]  # its name, subcommands and operands. None: not known until then
    options: tuple[str, ...] = ()  # each by its name, and again with its value, as `-n=prod`


@dataclass(frozen=True)
class Part:
    """One simple command or one writing redirection."""

    text: str  # as written in the command
    line: int  # from 1; for a part inside `bash -c '...'`, the line of the outer command
    words: tuple[str, ...]  # unquoted, with assignments and wrappers; a redirection's: (">", path)
    nature: Nature
    risk: Risk
    reason: str  # follows the text: "deletes files"
    literal: bool = True  # false if a word depends on a variable or a substitution
    invocations: tuple[Invocation, ...] = ()  # of `sudo git push`: those of sudo and of git
    removal: Removal | None = None  # set if that is all that makes it destructive
    too_complex: bool = False  # reading it was given up, so it may do more than we can tell
    starts_tests: bool = False  # even if its options make it load other code
    network: bool = False

    @property
    def is_known(self) -> bool:
        """Whether all its words can be told, as those in a loop over a list can."""
        return self.literal or not any(
            None in each.words or any("*" in option for option in each.options)
            for each in self.invocations
        )


@dataclass(frozen=True)
class Access:
    """A path that a command names."""

    place: Place
    writes: bool
    deletes: bool = False  # the path itself, with all that it holds


@dataclass(frozen=True)
class Purpose:
    """What a command says that it is for. Its changes have to bear that out."""

    natures: frozenset[Nature] = frozenset({Nature.ACTION})  # of its parts that do more than read
    removals: frozenset[Removal] = frozenset()

    @property
    def only_checks(self) -> bool:
        return bool(self.natures) and self.natures <= {Nature.TEST, Nature.FORMAT}


@dataclass(frozen=True)
class Reading:
    parts: tuple[Part, ...]
    accesses: tuple[Access, ...] = ()
    network: bool = False  # a part needs the network, or a daemon on the host
    renames_folder: bool = False  # a part calls rename(2) on a folder, which an overlay refuses

    @property
    def risk(self) -> Risk:
        return max((part.risk for part in self.parts), default=Risk.SAFE)
