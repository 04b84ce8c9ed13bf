"""Judging recorded calls again, from what was stored with them. No tool is asked anything."""

from collections.abc import Sequence
from functools import cache
from typing import Any

from runs.models import Rule, Ruling
from runs.policy import rules
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, Verdict, verdict


def rejudge(
    subject: dict[str, Any], facts: dict[str, Any], in_force: Sequence[Rule], **changed: Any
) -> Verdict:
    """Judge a recorded call under these rules. `changed` replaces some of its stored facts."""
    return verdict(Facts(**facts | changed | {"rules": rules.match(in_force, Subject(**subject))}))


class Trial:
    """Judges many recorded calls quickly, with new rules added to those in force."""

    def __init__(self, in_force: Sequence[Rule], added: Sequence[Rule]) -> None:
        self.rules = [*in_force, *added]
        self.added = {rule.pk for rule in added}
        self._facts = cache(Facts.model_validate_json)
        self._rulings: dict[tuple[str, tuple[str, ...], Ruling], Ruling | None] = {}

    def ruling(self, subject: str, facts: str) -> Ruling | None:
        """Judge a call from its stored JSON. Returns None if no new rule is involved."""
        matched = rules.match(self.rules, Subject.model_validate_json(subject))
        if matched is None:
            return None
        key = (facts, matched.ids, matched.ruling)
        if key not in self._rulings:
            decided = verdict(self._facts(facts).model_copy(update={"rules": matched}))
            involved = not self.added.isdisjoint(matched.ids)
            self._rulings[key] = decided.ruling if involved else None
        return self._rulings[key]
