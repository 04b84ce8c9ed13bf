"""Judging a recorded call again, from what was stored with it. No tool is asked anything."""

from collections.abc import Sequence
from typing import Any

from runs.models import Rule
from runs.policy import rules
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, Verdict, verdict


def rejudge(
    tool: str,
    subject: dict[str, Any],
    facts: dict[str, Any],
    in_force: Sequence[Rule],
    **changed: Any,
) -> Verdict:
    """`changed`: facts that are to be other than they were."""
    matched = rules.match(in_force, Subject(**subject, tool=tool, risk=facts["risk"]))
    return verdict(Facts(**facts | changed | {"rules": matched}))
