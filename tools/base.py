"""What a tool is, and the values that pass between it and the controller."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
from typing import Any

from pydantic import BaseModel

from tools.changes.draft_facts import ReviewFacts
from tools.changes.model import ChangeSet
from tools.classifier.reading import Part
from tools.context import Context
from tools.core.attached import Attached
from tools.core.errors import Refused
from tools.core.risk import Finding, Risk


class Effect(StrEnum):
    """What running a call does to the world, and so what happens after a crash in mid-call."""

    NONE = "none"  # it is run again
    CHANGE_SET = "change_set"  # the function only proposes changes; their apply is finished
    IDEMPOTENT = "idempotent"  # it is run again, with the same idempotency key
    IRREVERSIBLE = "irreversible"  # `reconcile` is asked, or else a person


class Asking(StrEnum):
    """What a service says of one of its capabilities."""

    REQUIRED = "required"  # it always asks
    AUTO = "auto"  # in the mode governed_auto, it counts as allowed


class PrivateFile(BaseModel):
    path: str
    text: str = ""
    note: str = ""  # why there is no text


class PrivateFiles(BaseModel):
    """Files in the run's /tmp and HOME that nobody has approved, and that a call would be given."""

    files: Sequence[PrivateFile]
    others: Sequence[str]  # the paths of those whose text there is no room for
    digest: str  # a hash of all the files


@dataclass(frozen=True)
class MissingConnection:
    """A call cannot work, because it has no connection for its git server."""

    advice: str
    server: str = ""  # as `scheme://host`, if an admin has yet to add a connection for it


@dataclass(frozen=True)
class Assessment:
    """What the arguments alone tell about a call."""

    risk: Risk
    reasons: tuple[str, ...] = ()
    effect: Effect | None = None  # None: the tool's own
    forbidden: str = ""  # why no one may allow it
    missing: MissingConnection | None = None
    parts: tuple[Part, ...] = ()  # the parts of a command, for rules to match
    paths: tuple[str, ...] = ()  # the paths that it would change, or read if it only reads
    reads: tuple[str, ...] = ()  # further paths that it names
    hosts: tuple[str, ...] = ()  # the hosts that it names
    reach: tuple[str, ...] | None = None  # all that the gateway lets it reach; None without one
    package_sources: tuple[str, ...] = ()  # those of them that it gets for being an install
    allowed_hosts: tuple[str, ...] = ()  # those of them that it gets only because of a rule
    cautions: tuple[str, ...] = ()  # sentences for each card that shows the call, a plan's too
    outside: bool = False  # it names a path of this machine that the workspace was not given
    pinned: tuple[str, ...] = ()  # workspace files whose contents an approval is bound to
    identity: object = None  # what makes two calls the same, if that is not all their arguments
    rehearsed: bool = False  # its effect, and so its final risk, is found by running it on a layer
    risk_before_rehearsal: Risk | None = None  # the risk without what only running code can tell
    floor: Risk | None = None  # the lowest that a rehearsal can show its risk to be; None: `risk`
    needs_history: bool = False  # judging its effect takes the run's earlier changes
    private_files: PrivateFiles | None = None
    opaque: bool = False  # it runs code that can be neither read nor rehearsed
    unconfined: str = ""  # why it would run without a sandbox
    connections: tuple[str, ...] = ()  # the connections that the run uses for the first time
    foreseeable: bool = False  # the tool's `foresee` can tell more
    dangerous: bool = False  # it is destructive, though `risk` says secret
    approval: Asking | None = None
    key: str = ""  # of all calls with this key in a workspace, only one takes effect
    stays_inside: bool = False  # it can change nothing but the files under the run's root
    merges_a_draft: bool = False
    judged_as: str = ""  # the tool whose grant and rules apply to it, if that is not its own
    delay: float = 0  # seconds for which the run sleeps before the function is called

    @property
    def known_risk(self) -> Risk:
        return self.risk_before_rehearsal or self.risk

    @classmethod
    def of(cls, finding: Finding, **details: Any) -> "Assessment":
        return cls(finding.risk, (finding.reason,), **details)

    def raised_by(self, findings: Sequence[Finding]) -> "Assessment":
        """With further risks, whose reasons come first."""
        if not findings:
            return self
        risks = [self.risk, *(finding.risk for finding in findings)]
        return replace(
            self,
            risk=max(risks),
            floor=self.floor and max(self.floor, *(finding.risk for finding in findings)),
            reasons=(*(finding.reason for finding in findings), *self.reasons),
            dangerous=self.dangerous or Risk.DESTRUCTIVE in risks,
        )


@dataclass(frozen=True)
class Forecast:
    """An outside system's own preview of a call. Making it changes nothing."""

    text: str
    findings: tuple[Finding, ...] = ()
    identity: str = ""  # what must still be the same after an approval, if not all of `text`


@dataclass(frozen=True)
class Result:
    """What a tool's function returns, if a plain value will not do."""

    output: str
    ok: bool = True
    remark: str = ""  # Helix's own words on the output, which a runbook does not take as data
    exit_code: int | None = None
    changes: ChangeSet = field(default_factory=ChangeSet)
    findings: tuple[Finding, ...] = ()  # the risk of `changes`
    interrupted: bool = False  # it was stopped part-way
    emitted: Sequence[tuple[str, Any]] = ()  # triggers to fire, with their payloads
    hosts: Mapping[str, bool] = field(default_factory=dict)  # whether the gateway allowed each
    missing: MissingConnection | None = None  # why it failed
    review: ReviewFacts | None = None  # only from `merge`
    also_named: tuple[str, ...] = ()  # paths that rules must see, although `changes` lacks them
    images: Sequence[Attached] = ()  # from `Context.keep_image`


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    schema: dict[str, Any]
    parse: Callable[[object], dict[str, Any]]  # gives complete, typed arguments, or raises Refused
    function: Callable[..., object]  # (context, **arguments)
    risk: Risk
    effect: Effect
    timeout: float
    predicate: Callable[..., Assessment] | None = None  # (context, **arguments)
    reconcile: Callable[..., object] | None = None  # gives the result, or None if nothing happened
    foresee: Callable[..., Forecast] | None = None
    origin: str = ""  # a plug-in or an MCP server; empty for Helix's own
    quick_to_assess: bool = False  # whatever the arguments are, that takes only a moment
    side_by_side: bool = False  # its reads cannot disturb the run's other reads

    def assess(self, context: Context, args: object) -> Assessment:
        arguments = self.parse(args)
        try:
            if self.predicate:
                return self.predicate(context, **arguments)
        except OSError as error:  # a name that is too long, or a loop of links
            raise Refused(f"{error.strerror or error}.") from None
        return Assessment(self.risk, (f"{self.name} is declared {self.risk}",))
