"""Matching rules to a call, and finding the narrow rules that would cover one."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile

from runs.models import Rule, Ruling
from runs.policy.verdict import Matched
from tools.base import Assessment
from tools.risk import Risk
from tools.shell.reading import Nature, Part
from tools.text import shorten


@dataclass(frozen=True)
class Subject:
    """A call, as rules see it."""

    tool: str
    risk: Risk
    assessment: Assessment


def match(rules: Sequence[Rule], subject: Subject) -> Matched | None:
    """The strictest ruling that applies."""
    own = [rule for rule in rules if rule.tool == subject.tool]
    parts = subject.assessment.parts
    for ruling in (Ruling.DENY, Ruling.ASK):
        for rule in own:
            if rule.ruling == ruling and (not rule.prefix or any(_begins(p, rule) for p in parts)):
                return _matched(ruling, [rule])
    allowing = [r for r in own if r.ruling == Ruling.ALLOW and subject.risk <= Risk(r.risk)]
    if whole := [rule for rule in allowing if not rule.prefix]:
        return _matched(Ruling.ALLOW, whole[:1])
    # Every part that does something needs a rule of its own.
    used = [
        next((rule for rule in allowing if part.literal and _begins(part, rule)), None)
        for part in _telling_parts(parts)
    ]
    found = [rule for rule in used if rule]
    return _matched(Ruling.ALLOW, found) if found and len(found) == len(used) else None


def covering(subject: Subject) -> list[Rule]:
    """Unsaved allow rules for this call and others of its kind."""
    risk = max(subject.risk, Risk.WRITE).value
    parts = _telling_parts(subject.assessment.parts)
    prefixes = dict.fromkeys(_prefix(part, subject.assessment.pinned) for part in parts)
    if subject.assessment.parts and not all(prefixes):
        return []
    return [
        Rule(ruling=Ruling.ALLOW, tool=subject.tool, prefix=list(prefix), risk=risk)
        for prefix in prefixes or [()]
    ]


def describe(rule: Rule) -> str:
    what = (
        f"`{shorten(shlex.join(rule.prefix), 200)} …`" if rule.prefix else f"any {rule.tool} call"
    )
    if rule.prefix[:1] == [">"]:
        what = f"output redirected to `{rule.prefix[-1]}`"
    limit = f", up to {rule.risk} risk" if rule.ruling == Ruling.ALLOW else ""
    return f"{rule.ruling} {what}{limit}"


def _matched(ruling: Ruling, rules: list[Rule]) -> Matched:
    distinct = list(dict.fromkeys(rules))
    return Matched(
        ruling=ruling,
        rule=", ".join(rule.id for rule in distinct),
        description="; ".join(map(describe, distinct)),
    )


def _begins(part: Part, rule: Rule) -> bool:
    return part.words[: len(rule.prefix)] == tuple(rule.prefix)


def _telling_parts(parts: Sequence[Part]) -> Sequence[Part]:
    """Without the `cd`s and the filters, unless there is nothing else."""
    return [p for p in parts if p.nature is not Nature.READ or p.risk is not Risk.SAFE] or parts


def _prefix(part: Part, files: Sequence[str]) -> tuple[str, ...]:
    """The words that say what a part does, without those that say what it does it to."""
    words = part.words
    if part.risk > Risk.WRITE or words[:1] == (">",):
        return words
    leading = tuple(takewhile(lambda word: not word.startswith("-"), words))
    is_file = [word.removeprefix("./") in files for word in leading]
    if part.nature is Nature.CODE:
        # `python x.py` names its code, but `python` or `python -c` would allow any.
        if any(is_file):
            return leading[: is_file.index(True) + 1]
        return leading if len(leading) > 1 and not any("=" in word for word in leading) else words
    if not leading or "=" in leading[0]:
        return words
    return leading[:1] if any(is_file[1:2]) else leading[:2]
