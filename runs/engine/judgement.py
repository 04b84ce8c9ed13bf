"""Gathering the facts on a call, for the policy to judge."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from django.db.models import Q
from django.utils import timezone

from runs.audit.chain import sha256
from runs.models import Agent, Autonomy, Conversation, Rule, Ruling, Run, Threshold, Workspace
from runs.policy import rules
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, verdict
from tools.base import Assessment, Tool


@dataclass(frozen=True)
class Authority:
    """What people have settled for a run, as it stands when a call begins."""

    workspace: Workspace
    autonomy: Autonomy
    threshold: Threshold
    rules: Sequence[Rule]
    grants: frozenset[str]  # the workspace's, less what the run's agent or its parent lacks
    agent: Agent | None
    stuck_turns: int

    @classmethod
    def over(cls, run: Run) -> "Authority":
        conversation = Conversation.objects.select_related("workspace").get(pk=run.conversation_id)
        run.workspace = conversation.workspace
        return cls.of(conversation, run)

    @classmethod
    def of(cls, conversation: Conversation, run: Run | None = None) -> "Authority":
        workspace = conversation.workspace
        grants, agent = frozenset(workspace.grants), None
        if run and run.agent:
            agent = workspace.agents.filter(name=run.agent).first()
            grants &= set(agent.tools if agent else ())  # deleting an agent must not widen it
        if run and run.tool_limit is not None:
            grants &= set(run.tool_limit)
        in_force = Q(expires_at=None) | Q(expires_at__gt=timezone.now())
        return cls(
            workspace,
            Autonomy(conversation.autonomy).within(workspace.max_autonomy),
            Threshold(conversation.threshold).within(workspace.max_threshold),
            list(workspace.rules.filter(Q(run=None) | Q(run=run), in_force)),
            grants,
            agent,
            conversation.stuck_turns or workspace.stuck_turns,
        )

    def facts(self, subject: Subject, assessment: Assessment) -> Facts:
        """Those that do not depend on what has happened in a run."""
        return Facts(
            risk=subject.risk,
            autonomy=self.autonomy,
            threshold=self.threshold,
            granted=subject.tool in self.grants,
            forbidden=assessment.forbidden,
            rules=rules.match(self.rules, subject),
            unconfined=assessment.unconfined,
            opaque=assessment.opaque,
            outside=assessment.outside,
        )

    def rules_that_would_allow(self, subject: Subject, facts: Facts) -> list[Rule]:
        """What `approve_for_run` would add; nothing, if the same call would then ask anyway."""
        added = rules.covering(subject)
        matched = rules.match([*self.rules, *added], subject)
        repeated = facts.model_copy(update={"rules": matched, "ask_again": "", "planned": False})
        return added if verdict(repeated).ruling == Ruling.ALLOW else []


def fingerprint(tool: Tool, args: object, assessment: Assessment) -> str:
    """Equal for calls that do the same, however their arguments are spelt."""
    essence = assessment.essence or tool.parse(args)
    return sha256(json.dumps([tool.name, essence], sort_keys=True, default=str))[:32]
