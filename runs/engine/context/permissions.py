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
from tools.registry import WITH_SHELL

_ONLY_SUGGESTS = "In the mode suggest, a proposal is only recorded."


@dataclass(frozen=True)
class Permissions:
    """The settings that decide what a run may do, as they are when a call begins."""

    workspace: Workspace
    autonomy: Autonomy
    threshold: Threshold
    rules: Sequence[Rule]
    # The tools that the workspace grants, less those that the run's agent or its parent lacks.
    grants: frozenset[str]
    agent: Agent | None
    stuck_turns: int
    kind: RunKind
    mode: str = ""  # set only for the run of a service
    in_draft: bool = False

    @classmethod
    def for_run(cls, run: Run) -> "Permissions":
        """Read a run's permissions from the database, and refresh the rows that hold them."""
        conversation = Conversation.objects.select_related("workspace").get(pk=run.conversation_id)
        run.conversation, run.workspace = conversation, conversation.workspace
        return cls.of(conversation, run)

    @classmethod
    def of(cls, conversation: Conversation, run: Run | None = None) -> "Permissions":
        workspace = conversation.workspace
        grants, agent = frozenset(workspace.grants), None
        if run and run.agent:
            agent = workspace.agents.filter(name=run.agent).first()
            if agent is None or not agent.is_hosted:  # a hosted run's calls are Helix's checks
                grants &= set(agent.tools if agent else ())  # deleting an agent must not widen it
        if run and run.tool_limit is not None:
            grants &= set(run.tool_limit)
        if "shell" in grants and conversation.in_draft:
            grants |= {WITH_SHELL}
        level = conversation.level_in_force
        return cls(
            workspace,
            level.autonomy,
            level.threshold,
            rules_in_force(workspace, run),
            grants,
            agent,
            conversation.stuck_turns or workspace.stuck_turns,
            run.kind if run else RunKind(),
            run.mode if run else "",
            conversation.in_draft,
        )

    def has_granted(self, tool: str) -> bool:
        """An outside agent's own tools need no grant, because their calls ask instead."""
        its_own = not self.kind.helix_runs_its_calls and not gate.is_known(tool)
        return its_own or tool in self.grants

    def facts(self, subject: Subject, assessment: Assessment, **more: Any) -> Facts:
        """Build the facts for a verdict. `more` holds the facts that depend on the run."""
        only_suggests = _ONLY_SUGGESTS if self.mode == Mode.SUGGEST else ""
        return Facts(
            risk=subject.risk,
            autonomy=self.autonomy,
            threshold=self.threshold,
            granted=subject.merges_a_draft or self.has_granted(subject.tool),
            merges_a_draft=subject.merges_a_draft,
            forbidden=assessment.forbidden or only_suggests,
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

    def expected_facts(self, subject: Subject, assessment: Assessment, **more: Any) -> Facts:
        """Build the facts for a plan or a simulation, which come before any rehearsal.

        An allow rule with a `path` counts here, although the rehearsal may leave that path.
        """
        facts = self.facts(subject, assessment, **more)
        if not assessment.rehearsed:
            return facts
        matched = rules.match(self.rules, subject, expected_writes=assessment.paths)
        return facts.model_copy(update={"rules": matched})

    def rules_that_would_allow(self, subject: Subject, facts: Facts) -> list[Rule]:
        """Return the rules for `approve_for_run`, or none if the call would still ask with them."""
        added = rules.covering(subject)
        matched = rules.match([*self.rules, *added], subject)
        repeated = facts.model_copy(update={"rules": matched, "ask_again": "", "planned": False})
        return added if verdict(repeated).ruling == Ruling.ALLOW else []


def permissions_in(journal: Journal) -> Permissions:
    """Return the run's permissions, cached in its driver's journal.

    They are read again when the workspace has a new revision, the run has another agent, or a rule
    has expired. Nothing else changes them.
    """
    version = (journal.revision, journal.run.agent)
    cached_version, permissions = journal.kept.get(Permissions, (None, None))
    if cached_version != version or any(rule.has_expired for rule in permissions.rules):
        permissions = Permissions.for_run(journal.run)
        journal.kept[Permissions] = version, permissions
    assert isinstance(permissions, Permissions)
    return permissions


def rules_in_force(workspace: Workspace, run: Run | None = None) -> list[Rule]:
    unexpired = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
    own = Q(run=None) | Q(run=run.pk if run else None)
    return list(workspace.rules.filter(own, unexpired, suspension=""))


def what_saved_a_card(decided: Verdict, facts: Facts, assessment: Assessment) -> str:
    """Return what saved an allowed call from needing a card: a rule, a rehearsal, or nothing."""
    if decided.by is DecidedBy.RULE:
        cause = Spared.RULE
        otherwise = facts.model_copy(update={"rules": None})
    elif assessment.rehearsed:
        unseen = {"risk": assessment.risk, "opaque": assessment.risk != assessment.known_risk}
        cause = Spared.REHEARSAL
        otherwise = facts.model_copy(update=unseen)
    else:
        return ""
    return cause if verdict(otherwise).ruling == Ruling.ASK else ""
