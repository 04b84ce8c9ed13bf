"""The text of a pull request. Each review that updates it adds a section, and removes nothing.

What a model or a user wrote is indented, which makes it a block of code. A code host then finds no
command in it (GitLab obeys a line such as `/merge`), no mention, no image and no "Fixes #1".
"""

import textwrap
from collections.abc import Sequence
from dataclasses import dataclass

from tools.changes.draft_facts import CheckOnDraft
from tools.core.text import shorten, storable
from tools.pull_requests.titles import without_commands
from tools.secrets.redaction import Redactor

_LONGEST = 65_000  # GitHub takes 65,536 characters
_LONGEST_PART = 8_000
_WIDTH = 100


def marker_of(commit: str) -> str:
    """No page shows it. It tells Helix that a section was written."""
    return f"<!-- helix {commit} -->"


@dataclass(frozen=True)
class Description:
    subject: str
    summary: str
    critic: str
    checks: Sequence[CheckOnDraft]
    not_verified: Sequence[str]
    approvers: Sequence[str]
    link: str  # to the run
    redactor: Redactor

    @property
    def title(self) -> str:
        return shorten(without_commands(self._safe(self.subject)), 200)

    def added_to(self, body: str, commit: str) -> str:
        """If the whole section does not fit, add only its link, or else nothing."""
        heading = "## Update" if body.strip() else "## Summary"
        ending = [f"[The run in Helix](<{self.link}>), at {commit}", marker_of(commit)]
        for parts in ([heading, *self._report(), *ending], ending):
            text = "\n\n".join([body, *parts] if body else parts)
            if len(text) <= _LONGEST:
                return text
        return body

    def _report(self) -> list[str]:
        sections = {
            "Checks": "\n".join(map(_outcome_of, self.checks)) or "None ran in the draft.",
            "Not verified": "\n".join(self.not_verified),
            "The critic": self.critic,
            "Approved in Helix by": ", ".join(self.approvers),
        }
        parts = [self._as_code(self.summary.strip() or "There is no summary.")]
        for title, text in sections.items():
            parts += [f"**{title}**", self._as_code(text)] if text.strip() else []
        return parts

    def _as_code(self, text: str) -> str:
        lines = _wrapped(self._safe(text))
        return "\n".join(f"    {line}" for line in lines)

    def _safe(self, text: str) -> str:
        return storable(self.redactor.redact(text))


def _wrapped(text: str) -> list[str]:
    """A block of code is not wrapped where it is shown."""
    cut = text if len(text) <= _LONGEST_PART else f"{text[:_LONGEST_PART]}\n[The run has the rest.]"
    wrapped = (textwrap.wrap(line, _WIDTH, break_long_words=False) for line in cut.splitlines())
    return [line for lines in wrapped for line in lines or [""]]


def _outcome_of(check: CheckOnDraft) -> str:
    when = "" if check.is_current else " before the last change"
    return f"{'passed' if check.passed else 'FAILED'}{when}: {check.command}"
