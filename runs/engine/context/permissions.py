"""What a run may do: its level, its rules and its granted tools, as facts for the policy."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Q
from django.utils import timezone

from runs.engine.state.journal import Journal
from runs.models import (
    Agent,
    Autonomy,
    Conversation,
    DecidedBy,
    Mode,
    Rule,
    Ruling,
    Run,
    RunKind,
    Spared,
    Threshold,
    Workspace,
)
from runs.policy import rules
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, Verdict, verdict
from tools.base import Asking, Assessment
from tools.external import gate

_ONLY_SUGGESTS = "In the mode suggest, a proposal is only recorded."


@dataclass(frozen=True)
class Permissions:
    """What people have settled for a run, as it stands when a call begins."""

    workspace: Workspace
    autonomy: Autonomy
    threshold: Threshold
    rules: Sequence[Rule]
    grants: frozenset[str]  # the workspace's, less what the run's agent or its parent lacks
    agent: Agent | None
    stuck_turns: int
    kind: RunKind
    mode: str = ""  # of a service

    @classmethod
    def over(cls, run: Run) -> "Permissions":
        conversation = Conversation.objects.select_related("workspace").get(pk=run.conversation_id)
        run.workspace = conversation.workspace
        return cls.of(conversation, run)

    @classmethod
    def of(cls, conversation: Conversation, run: Run | None = None) -> "Permissions":
        workspace = conversation.workspace
        grants, agent = frozenset(workspace.grants), None
        if run and run.agent:
            agent = workspace.agents.filter(name=run.agent).first()
            grants &= set(agent.tools if agent else ())  # deleting an agent must not widen it
        if run and run.tool_limit is not None:
            grants &= set(run.tool_limit)
        return cls(
            workspace,
            Autonomy(conversation.autonomy).within(workspace.max_autonomy),
            Threshold(conversation.threshold).within(workspace.max_threshold),
            rules_in_force(workspace, run),
            grants,
            agent,
            conversation.stuck_turns or workspace.stuck_turns,
            run.kind if run else RunKind(),
            run.mode if run else "",
        )

    def has_granted(self, tool: str) -> bool:
        """An outside agent's own tools are nobody's to grant. They ask instead."""
        its_own = not self.kind.helix_runs_its_calls and not gate.is_known(tool)
        return its_own or tool in self.grants

    def facts(self, subject: Subject, assessment: Assessment, **more: Any) -> Facts:
        """`more`: those that depend on the run."""
        return Facts(
            risk=subject.risk,
            autonomy=self.autonomy,
            threshold=self.threshold,
            granted=self.has_granted(subject.tool),
            forbidden=assessment.forbidden or _ONLY_SUGGESTS * (self.mode == Mode.SUGGEST),
            approval_required=assessment.approval is Asking.REQUIRED,
            approval_auto=assessment.approval is Asking.AUTO and self.mode == Mode.GOVERNED_AUTO,
            cap=Threshold(self.workspace.max_threshold),
            rules=rules.match(self.rules, subject),
            unconfined=assessment.unconfined,
            opaque=assessment.opaque,
            outside=assessment.outside,
            private_files=bool(assessment.private_files),
            **more,
        )

    def rules_that_would_allow(self, subject: Subject, facts: Facts) -> list[Rule]:
        """What `approve_for_run` would add; nothing, if the same call would then ask anyway."""
        added = rules.covering(subject)
        matched = rules.match([*self.rules, *added], subject)
        repeated = facts.model_copy(update={"rules": matched, "ask_again": "", "planned": False})
        return added if verdict(repeated).ruling == Ruling.ALLOW else []


def permissions_in(journal: Journal) -> Permissions:
    """For a driver. Whatever changes it gives the workspace a new revision, or is a rule's end."""
    version = (journal.revision, journal.run.agent)
    known, permissions = journal.kept.get(Permissions, (None, None))
    if known != version or any(rule.has_expired for rule in permissions.rules):
        permissions = Permissions.over(journal.run)
        journal.kept[Permissions] = version, permissions
    assert isinstance(permissions, Permissions)
    return permissions


def rules_in_force(workspace: Workspace, run: Run | None = None) -> list[Rule]:
    unexpired = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    own = Q(run=None) | Q(run=run.pk if run else None)
    return list(workspace.rules.filter(own, unexpired, suspension=""))


def what_spared(ruled: Verdict, facts: Facts, assessment: Assessment) -> str:
    """For a call that is allowed: what saved it a card, if anything did."""
    if ruled.by is DecidedBy.RULE:
        cause, otherwise = Spared.RULE, facts.model_copy(update={"rules": None})
    elif assessment.rehearsed:
        unseen = {"risk": assessment.risk, "opaque": assessment.risk != assessment.known_risk}
        cause, otherwise = Spared.REHEARSAL, facts.model_copy(update=unseen)
    else:
        return ""
    return cause if verdict(otherwise).ruling == Ruling.ASK else ""
