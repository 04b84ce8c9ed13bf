"""A call as rules see it. It is stored with the call, so that rules can be replayed on it."""

from collections.abc import Collection, Sequence
from itertools import takewhile

from pydantic import BaseModel, ConfigDict

from tools.base import Assessment
from tools.classifier.reading import Invocation, Nature, Part
from tools.core.risk import Risk


class CommandPart(BaseModel):
    """One part of a command."""

    model_config = ConfigDict(frozen=True)

    words: tuple[str, ...]
    invocations: tuple[Invocation, ...] = ()
    literal: bool = True
    # The narrowest prefix that covers similar commands. It is empty for a `cd` or a filter, which
    # need no rule.
    kind: tuple[str, ...] = ()


class Subject(BaseModel):
    model_config = ConfigDict(frozen=True)

    tool: str
    risk: Risk
    parsed: Risk | None = None  # if its text looked riskier than its rehearsal proved
    pieces: tuple[CommandPart, ...] = ()  # the parts of a shell command
    hosts: tuple[str, ...] = ()
    reachable: tuple[str, ...] = ()  # the hosts that it asks the gateway for
    named: tuple[str, ...] = ()  # the paths in its arguments
    changed: tuple[str, ...] | None = None  # None if only a real run can show what it changes
    merges_a_draft: bool = False

    @classmethod
    def of(
        cls, tool: str, risk: Risk, assessment: Assessment, changed: Sequence[str] | None = None
    ) -> "Subject":
        parts = assessment.parts
        pinned = set(assessment.pinned)
        only_reads = not any(map(_acts, parts))
        command_parts = tuple(
            CommandPart(
                words=part.words,
                invocations=part.invocations,
                literal=part.literal,
                kind=_kind(part, pinned) if only_reads or _acts(part) else (),
            )
            for part in parts
        )
        return cls(
            tool=assessment.judged_as or tool,
            risk=risk,
            parsed=assessment.known_risk if assessment.known_risk > risk else None,
            pieces=command_parts,
            hosts=assessment.hosts,
            reachable=tuple(
                host for host in assessment.reach or () if host not in assessment.allowed_hosts
            ),
            named=tuple(dict.fromkeys(assessment.paths + assessment.reads)),
            changed=None if changed is None else tuple(changed),
            merges_a_draft=assessment.merges_a_draft,
        )

    @property
    def parts_needing_a_rule(self) -> list[CommandPart]:
        return [part for part in self.pieces if part.kind]

    @property
    def reach(self) -> tuple[str, ...]:
        """The paths that a rule must cover to allow it. Empty if they are not known."""
        return self.changed or (() if self.pieces else self.named)


def _acts(part: Part) -> bool:
    return part.nature is not Nature.READ or part.risk is not Risk.SAFE


def _kind(part: Part, files: Collection[str]) -> tuple[str, ...]:
    """The words that say what a part does, without those that say what it does it to."""
    words = part.words or (part.text,)
    if part.risk > Risk.WRITE or words[:1] == (">",):
        return words
    leading = tuple(takewhile(lambda word: not word.startswith("-"), words))
    is_file = [word.removeprefix("./") in files for word in leading]
    if part.nature is Nature.CODE and any(is_file):
        return leading[: is_file.index(True) + 1]
    # `timeout 5`, `python` or `python -c` would allow any code.
    wraps = len({each.words[0] for each in part.invocations}) > 1 or "-exec" in words
    if wraps or not leading or "=" in leading[0]:
        return words
    if part.nature is Nature.CODE:
        return leading if len(leading) > 1 and not any("=" in word for word in leading) else words
    return leading[:1] if any(is_file[1:2]) else leading[:2]
