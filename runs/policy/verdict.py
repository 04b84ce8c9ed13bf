"""The verdict on a call. It is a pure function, so it can be explained and replayed later."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, PlainSerializer

from runs.models import Autonomy, DecidedBy, Ruling, Threshold
from runs.shapes.demands import NONE, Demands
from tools.core.risk import Risk
from tools.core.text import some

# In stored facts, the ids of the rules are one text, separated by commas.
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
    rules: Matched | None = None  # the strictest rules that match
    rejected_paths: tuple[str, ...] = ()  # paths that it changes, whose change was rejected before
    ask_again: str = ""  # why it has to be seen again: it was edited, or its card went stale
    unconfined: str = ""  # why it would run without a sandbox
    planned: bool = False  # an approved plan covers it
    opaque: bool = False  # it runs code that can be neither read nor rehearsed
    approval_required: bool = False  # it is a service's capability that always needs approval
    approval_auto: bool = False  # it is an automatic capability, in the mode governed_auto
    cap: Threshold = Threshold.EXTERNAL  # the highest risk at which `approval_auto` applies
    authority: Demands | None = None  # the approvers that its runbook requires
    outside: bool = False  # it names a path of this machine that the workspace was not given
    private_files: bool = False  # it would load files of the run that nobody has approved
    stays_in_a_draft: bool = False  # it changes only a draft, which is reviewed as a whole
    leaves_with_hooks: bool = False  # it leaves a draft whose git hooks or config were changed
    merges_a_draft: bool = False
    has_conflicts: bool = False  # the draft that it merges conflicts with the folder

    @property
    def demands(self) -> Demands:
        """What the card requires, whatever made the call ask. An outside path needs an admin."""
        every = [
            self.rules.demands if self.rules else NONE,
            self.authority or NONE,
            Demands(role="admin") if self.outside else NONE,
        ]
        return Demands.strictest(every) if every != [NONE, NONE, NONE] else NONE


@dataclass(frozen=True)
class Verdict:
    ruling: Ruling
    by: DecidedBy
    reason: str
    rule_ids: tuple[str, ...] = ()


def verdict(facts: Facts) -> Verdict:
    """Return the first verdict that applies. The order of the checks is the policy."""
    return (
        _denial(facts)
        or _must_ask(facts)
        or _must_ask_in_a_draft(facts)
        or _exception_to_level(facts)
        or _by_level(facts)
    )


def _denial(facts: Facts) -> Verdict | None:
    if not facts.granted:
        return Verdict(Ruling.DENY, DecidedBy.GRANTS, "The tool is not granted to this run.")
    if by_rule := _by_rule(facts, Ruling.DENY):
        return by_rule
    if facts.forbidden:
        return Verdict(Ruling.DENY, DecidedBy.PROTECTION, facts.forbidden)
    if facts.repeats_rejected:
        reason = f"This same call was just rejected. {facts.repeats_rejected}"
        reason += " If the operator has changed their mind, confirm that with helix_ask."
        return Verdict(Ruling.DENY, DecidedBy.REJECTION, reason)
    return None


def _must_ask(facts: Facts) -> Verdict | None:
    """Reasons to ask that no allow rule overrides."""
    if facts.risk.always_asks and not facts.stays_in_a_draft:
        return Verdict(Ruling.ASK, DecidedBy.RISK, f"A {facts.risk} call always asks.")
    if facts.autonomy == Autonomy.ADVISORY:
        return Verdict(Ruling.ASK, DecidedBy.LEVEL, "At advisory, every call asks.")
    if by_rule := _by_rule(facts, Ruling.ASK):
        return by_rule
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


def _must_ask_in_a_draft(facts: Facts) -> Verdict | None:
    if facts.leaves_with_hooks:
        reason = "Git's hooks or config were changed in the draft, and nobody has seen that."
        return Verdict(Ruling.ASK, DecidedBy.DRAFT, reason)
    if facts.has_conflicts:
        return Verdict(Ruling.ASK, DecidedBy.REVIEW, "The draft conflicts with the folder.")
    return None


def _exception_to_level(facts: Facts) -> Verdict | None:
    """Reasons to allow or to ask that take precedence over the autonomy level."""
    if by_rule := _by_rule(facts, Ruling.ALLOW):
        return by_rule
    if facts.merges_a_draft:
        reason = "At every level, a draft reaches the folder only through a review."
        return Verdict(Ruling.ASK, DecidedBy.REVIEW, reason)
    if facts.approval_auto and facts.autonomy == Autonomy.FULL and facts.risk <= Risk(facts.cap):
        return Verdict(
            Ruling.ALLOW, DecidedBy.CAPABILITY, "It is automatic, in the mode governed_auto."
        )
    if facts.unconfined:
        reason = f"It would run unconfined, without a sandbox: {facts.unconfined}"
        return Verdict(Ruling.ASK, DecidedBy.SANDBOX, reason)
    if facts.stays_in_a_draft:
        return Verdict(Ruling.ALLOW, DecidedBy.DRAFT, "It changes only the draft.")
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
