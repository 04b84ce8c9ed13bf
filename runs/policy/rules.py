"""Matching rules to a call, and finding the narrow rules that would cover one.

A rule that asks or denies matches broadly: through wrappers such as `sudo`, and wherever the
options stand. A rule that allows matches only what is written, word for word.
"""

import shlex
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from itertools import zip_longest

import re2
from pathspec import GitIgnoreSpec

from runs.models import ANY_TOOL, Rule, Ruling
from runs.policy.subject import CommandPart, Subject
from runs.policy.verdict import Matched
from runs.shapes.demands import Demands
from tools.classifier.programs.invocations import invocations
from tools.classifier.reading import Invocation
from tools.core import hosts
from tools.core.risk import Risk
from tools.core.text import shorten

_SYNONYMS = {"--force": "-f", "--recursive": "-r", "-R": "-r", "--namespace": "-n"}


class Fit(IntEnum):
    NO = 0
    MAYBE = 1  # it depends on a word that is known only when the command runs
    YES = 2


def match(
    rules: Sequence[Rule], subject: Subject, expected_writes: Sequence[str] | None = None
) -> Matched | None:
    """Return the strictest ruling that applies. A deny rule that only might apply asks.

    `expected_writes` is for a forecast of a command that has yet to be rehearsed, and holds the
    paths that its text says it writes. The verdict on a real call never uses it.
    """
    own = [rule for rule in rules if rule.tool in (subject.tool, ANY_TOOL)]
    fits = [
        (rule, _fit(rule, subject, Risk(rule.risk))) for rule in own if rule.ruling != Ruling.ALLOW
    ]
    if denying := [rule for rule, fit in fits if rule.ruling == Ruling.DENY and fit is Fit.YES]:
        return _matched(Ruling.DENY, denying[0])
    if asking := [rule for rule, fit in fits if fit]:
        return _matched(Ruling.ASK, *asking)
    admitting = [
        rule
        for rule in own
        if rule.ruling == Ruling.ALLOW and _admits(rule, subject, expected_writes)
    ]
    allowing = [rule for rule in admitting if _has_its_hosts(rule, admitting, subject)]
    if whole := [rule for rule in allowing if not rule.prefix]:
        return _matched(Ruling.ALLOW, whole[0])
    # Every part that does something needs a rule of its own.
    used = [
        next((rule for rule in allowing if part.literal and _begins(part, rule)), None)
        for part in subject.parts_needing_a_rule
    ]
    found = [rule for rule in used if rule]
    return _matched(Ruling.ALLOW, *found) if found and len(found) == len(used) else None


def opens_a_host(rule: Rule) -> bool:
    """Whether it allows every command one host. The gateway then lets them through to that host."""
    allows_commands = (rule.ruling, rule.tool, rule.risk) == (Ruling.ALLOW, "shell", Risk.EXTERNAL)
    has_conditions = rule.prefix or rule.path or rule.promotion or rule.run_id
    return allows_commands and not has_conditions and hosts.is_one_host(rule.host)


def restricting(rules: Sequence[Rule], host: str) -> list[Rule]:
    """Return the rules that ask about or deny commands to this host, or to one of its ports."""
    has_a_port = hosts.split(host)[1] is not None
    return [
        rule
        for rule in rules
        if rule.ruling != Ruling.ALLOW and rule.tool in ("shell", ANY_TOOL) and rule.host
        if hosts.matches(rule.host if has_a_port else hosts.split(rule.host)[0], host)
    ]


def allowed_hosts(rules: Sequence[Rule]) -> tuple[str, ...]:
    """Return the hosts that a command behind the gateway reaches without naming them."""
    opened = dict.fromkeys(rule.host for rule in rules if opens_a_host(rule))
    return tuple(host for host in opened if not restricting(rules, host))


def with_terms(rules: Sequence[Rule], subject: Subject) -> list[Rule]:
    """Return the rules whose promotion terms apply. Even allow rules match broadly here."""
    return [
        rule
        for rule in rules
        if rule.promotion and rule.tool in (subject.tool, ANY_TOOL)
        if _fit(rule, subject, Risk.WRITE if rule.ruling == Ruling.ALLOW else Risk(rule.risk))
    ]


def acts_beforehand(rule: Rule, subject: Subject) -> bool:
    """Whether a command does something else before the part that the rule is about."""
    fitting = [bool(_prefix_fit(rule, [part])) for part in subject.pieces]
    last = max((at for at, fits in enumerate(fitting) if fits), default=0)
    return any(p.kind and not fits for p, fits in zip(subject.pieces[:last], fitting, strict=False))


def covering(subject: Subject) -> list[Rule]:
    """Unsaved allow rules for this call and others of its kind, for the rest of a run."""
    risk = max(subject.risk, Risk.WRITE).value
    prefixes = dict.fromkeys(part.kind for part in subject.parts_needing_a_rule)
    if subject.pieces and not prefixes:
        return []
    return [
        Rule(ruling=Ruling.ALLOW, tool=subject.tool, prefix=list(prefix), risk=risk)
        for prefix in prefixes or [()]
    ]


def describe(rule: Rule) -> str:
    what = "any call" if rule.tool == ANY_TOOL else f"any {rule.tool} call"
    if rule.prefix[:1] == [">"]:
        what = f"output redirected to `{rule.prefix[-1]}`"
    elif rule.prefix:
        words = shorten(shlex.join(rule.prefix), 200)
        what = f"`{words}`" if rule.exact else f"`{words} …`"
    if rule.path:
        what += f" on `{rule.path}`"
    if rule.host:
        what += f" to `{rule.host}`"
    if rule.ruling == Ruling.ALLOW:
        return f"allow {what}, up to {rule.risk} risk"
    if rule.risk != Risk.SAFE:
        what += f", from {rule.risk} risk up"
    if rule.ruling == Ruling.DENY:
        return f"deny {what}"
    demands = Demands(**rule.demands)
    description = f"ask {demands.who} before {what}".replace("  ", " ")
    return f"{description}, with no edit" if demands.no_edit else description


@lru_cache(maxsize=1024)
def glob(pattern: str) -> GitIgnoreSpec:
    """Raises ValueError or re.error."""
    try:  # Python's own matching takes exponential time over a pattern with many wildcards
        return GitIgnoreSpec.from_lines([pattern], backend="re2")
    except re2.error:  # RE2 refuses a few odd brackets, which a saved rule may hold
        return GitIgnoreSpec.from_lines([pattern], backend="simple")


@lru_cache(maxsize=1024)  # rules hash by id, and a rule's conditions never change
def _matched(ruling: Ruling, *rules: Rule) -> Matched:
    distinct = list(dict.fromkeys(rules))
    return Matched(
        ruling=ruling,
        ids=tuple(rule.id for rule in distinct),
        description="; ".join(map(describe, distinct)),
        demands=Demands.strictest(Demands(**rule.demands) for rule in distinct if rule.demands),
    )


def _admits(rule: Rule, subject: Subject, expected_writes: Sequence[str] | None) -> bool:
    """For an allow rule: whether the call stays within its risk and its path."""
    if subject.merges_a_draft and (rule.tool == ANY_TOOL or subject.risk > Risk.WRITE):
        return False
    return subject.risk <= Risk(rule.risk) and (
        not rule.path or _stays_on_path(rule, subject, expected_writes)
    )


def _has_its_hosts(rule: Rule, admitting: Sequence[Rule], subject: Subject) -> bool:
    """Allow rules that differ only in their hosts add up.

    A command can reach hosts that it does not name, unless it is behind the gateway.
    """
    if not rule.host:
        return True
    reached = subject.hosts if subject.tool == "http_request" else subject.reachable
    alike = [each for each in admitting if (each.prefix, each.exact) == (rule.prefix, rule.exact)]
    return any(hosts.matches(rule.host, host) for host in reached) and all(
        any(hosts.matches(each.host, host) for each in alike if each.host) for host in reached
    )


def _stays_on_path(rule: Rule, subject: Subject, expected_writes: Sequence[str] | None) -> bool:
    if expected_writes is None:
        return bool(subject.reach) and all(map(glob(rule.path).match_file, subject.reach))
    # Only the rehearsal can tell. A rule that names the command is expected to cover it.
    return bool(rule.prefix) or all(map(glob(rule.path).match_file, expected_writes))


def _begins(part: CommandPart, rule: Rule) -> bool:
    return part.words[: None if rule.exact else len(rule.prefix)] == tuple(rule.prefix)


def _fit(rule: Rule, subject: Subject, lowest: Risk) -> Fit:
    """Match an ask or deny rule. A deny rule uses the parsed risk, as it precedes a rehearsal."""
    risk = subject.parsed if subject.parsed and rule.ruling == Ruling.DENY else subject.risk
    if risk < lowest:
        return Fit.NO
    if rule.path:
        # A name may be that of a folder, and `prod/` matches a folder only with a trailing slash.
        folders = (f"{name}/" for name in subject.named)
        paths = (*folders, *subject.named, *(subject.changed or ()))
        if not any(map(glob(rule.path).match_file, paths)):
            return Fit.NO
    return min(_host_fit(rule, subject), _prefix_fit(rule, subject.pieces))


def _host_fit(rule: Rule, subject: Subject) -> Fit:
    named = (*subject.hosts, *subject.reachable)
    if not rule.host or any(hosts.matches(rule.host, host) for host in named):
        return Fit.YES
    # A wildcard or a host with no port may take in the rule's.
    could_reach = any(hosts.matches(pattern, rule.host) for pattern in subject.reachable)
    return Fit.MAYBE if could_reach or hosts.UNKNOWN in subject.hosts else Fit.NO


def _prefix_fit(rule: Rule, parts: Sequence[CommandPart]) -> Fit:
    if not rule.prefix or any(_begins(part, rule) for part in parts):
        return Fit.YES
    wanted = _as_invocation(tuple(rule.prefix))
    given = (each for part in parts for each in part.invocations)
    return max((_runs(each, wanted) for each in given), default=Fit.NO)


@lru_cache(maxsize=1024)
def _as_invocation(prefix: tuple[str, ...]) -> Invocation:
    return invocations(prefix)[0]


def _runs(given: Invocation, wanted: Invocation) -> Fit:
    for word, expected in zip_longest(given.words, wanted.words, fillvalue=""):
        if word is None:  # it may expand to anything, options too
            complete = expected == "" and _has_options(given, wanted)
            return Fit.YES if complete else Fit.MAYBE
        if expected not in ("", word):
            return Fit.NO
    return Fit.YES if _has_options(given, wanted) else Fit.NO


def _has_options(given: Invocation, wanted: Invocation) -> bool:
    return set(map(_plainly, wanted.options)) <= set(map(_plainly, given.options))


def _plainly(option: str) -> str:
    name, equals, value = option.partition("=")
    return _SYNONYMS.get(name, name) + equals + value
