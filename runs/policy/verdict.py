"""The verdict on a call. It is a pure function, so it can be explained and replayed later."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from runs.models import Autonomy, DecidedBy, Ruling, Threshold
from runs.shapes.demands import NONE, Demands
from tools.core.risk import Risk
from tools.core.text import some

# Stored facts hold them as one text.
_RuleIds = Annotated[
    tuple[str, ...],
    BeforeValidator(lambda given: given.split(", ") if isinstance(given, str) else given),
    PlainSerializer(lambda ids: ", ".join(ids)),
]


class Matched(BaseModel):
    """The rules that gave a ruling on a call."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, serialize_by_alias=True)

    ruling: Ruling
    ids: _RuleIds = Field(alias="rule")
    description: str
    demands: Demands = NONE


class Facts(BaseModel):
    """All that a verdict depends on. It is stored with the call."""

    model_config = ConfigDict(frozen=True)

    risk: Risk
    autonomy: Autonomy
    threshold: Threshold = Threshold.WRITE
    granted: bool = True
    forbidden: str = ""  # why no one may allow it
    repeats_rejected: str = ""  # what the planner was told when it was rejected
    rules: Matched | None = None  # the strictest
    rejected_paths: tuple[str, ...] = ()  # that it changes, and whose change was rejected before
    ask_again: str = ""  # why it has to be seen again: it was edited, or its card went stale
    unconfined: str = ""  # why it would run without a sandbox
    planned: bool = False  # an approved plan covers it
    opaque: bool = False  # it runs code that can be neither read nor rehearsed
    approval_required: bool = False  # a capability that says so
    approval_auto: bool = False  # a capability that says so, in a service's mode governed_auto
    cap: Threshold = Threshold.EXTERNAL  # the workspace's, which bounds that
    authority: Demands | None = None  # that its runbook names for it
    outside: bool = False  # it names a path of this machine that the workspace was not given
    private_files: bool = False  # it would load files of the run that nobody has approved

    @property
    def demands(self) -> Demands:
        """They hold whatever made the call ask. Only admins hand out this machine's folders."""
        every = [
            self.rules.demands if self.rules else NONE,
            self.authority or NONE,
            Demands(role="admin") if self.outside else NONE,
        ]
        return Demands.strictest(every) if every != [NONE] * 3 else NONE


@dataclass(frozen=True)
class Verdict:
    ruling: Ruling
    by: DecidedBy
    reason: str
    rule_ids: tuple[str, ...] = ()


def verdict(facts: Facts) -> Verdict:
    """The first that applies. Their order is the policy."""
    return _denial(facts) or _insistence(facts) or _exception(facts) or _by_level(facts)


def _denial(facts: Facts) -> Verdict | None:
    if not facts.granted:
        return Verdict(Ruling.DENY, DecidedBy.GRANTS, "The tool is not granted to this run.")
    if ruled := _by_rule(facts, Ruling.DENY):
        return ruled
    if facts.forbidden:
        return Verdict(Ruling.DENY, DecidedBy.PROTECTION, facts.forbidden)
    if facts.repeats_rejected:
        reason = f"This same call was just rejected. {facts.repeats_rejected}"
        reason += " If the operator has changed their mind, confirm that with helix_ask."
        return Verdict(Ruling.DENY, DecidedBy.REJECTION, reason)
    return None


def _insistence(facts: Facts) -> Verdict | None:
    """What asks whatever has been allowed."""
    if facts.risk.always_asks:
        return Verdict(Ruling.ASK, DecidedBy.RISK, f"A {facts.risk} call always asks.")
    if facts.autonomy == Autonomy.ADVISORY:
        return Verdict(Ruling.ASK, DecidedBy.LEVEL, "At advisory, every call asks.")
    if ruled := _by_rule(facts, Ruling.ASK):
        return ruled
    if facts.authority:
        return Verdict(
            Ruling.ASK, DecidedBy.PROMOTION, "It is a promotion that names its authority."
        )
    if facts.approval_required:
        return Verdict(Ruling.ASK, DecidedBy.CAPABILITY, "Its service requires an approval for it.")
    if facts.rejected_paths:
        reason = f"A change to {some(facts.rejected_paths)} was rejected earlier in this run."
        return Verdict(Ruling.ASK, DecidedBy.REJECTION, reason)
    if facts.private_files:
        reason = "It uses files in /tmp or HOME that were written with no approval."
        return Verdict(Ruling.ASK, DecidedBy.PRIVATE_FILES, reason)
    if facts.ask_again and facts.risk is not Risk.SAFE:
        return Verdict(Ruling.ASK, DecidedBy.CHANGE, facts.ask_again)
    return None


def _exception(facts: Facts) -> Verdict | None:
    if ruled := _by_rule(facts, Ruling.ALLOW):
        return ruled
    if facts.approval_auto and facts.autonomy == Autonomy.FULL and facts.risk <= Risk(facts.cap):
        return Verdict(
            Ruling.ALLOW, DecidedBy.CAPABILITY, "It is automatic, in the mode governed_auto."
        )
    if facts.unconfined:
        reason = f"It would run unconfined, without a sandbox: {facts.unconfined}"
        return Verdict(Ruling.ASK, DecidedBy.SANDBOX, reason)
    if facts.planned:
        return Verdict(Ruling.ALLOW, DecidedBy.PLAN, "The approved plan covers it.")
    if facts.opaque:
        return Verdict(
            Ruling.ASK, DecidedBy.CODE, "What it does can be neither read nor rehearsed."
        )
    return None


def _by_level(facts: Facts) -> Verdict:
    highest = Risk(facts.threshold) if facts.autonomy == Autonomy.FULL else Risk.SAFE
    if facts.risk <= highest:
        return Verdict(
            Ruling.ALLOW, DecidedBy.LEVEL, f"At {facts.autonomy}, {facts.risk} calls run."
        )
    return Verdict(Ruling.ASK, DecidedBy.LEVEL, f"At {facts.autonomy}, {facts.risk} calls ask.")


def _by_rule(facts: Facts, ruling: Ruling) -> Verdict | None:
    rules = facts.rules
    if rules is None or rules.ruling != ruling:
        return None
    return Verdict(ruling, DecidedBy.RULE, f"A rule says: {rules.description}.", rules.ids)
