"""Preparing a call for the pipeline: its tool, its context, and what all the steps share."""

from functools import partial

from runs.data import storage
from runs.engine.calls.execution import Execution
from runs.engine.calls.facts import facts_on
from runs.engine.calls.files_seen import seen_before
from runs.engine.calls.previews import CallPreview
from runs.engine.context.assessing import tool_for
from runs.engine.context.changes import standing_change_sets
from runs.engine.context.permissions import permissions_in
from runs.engine.context.tool_context import attachment_at, context_in
from runs.engine.drafts import agent_start, processes, reviews
from runs.engine.promotions.terms import PromotionTerms
from runs.engine.state import call_fields
from runs.engine.state.journal import Journal
from runs.models import Call, CallKind
from runs.planners.base import Planner
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, Verdict
from tools.base import Assessment, Tool
from tools.core.errors import Refused
from tools.hosted.questions import permission_tool


def execution_of(journal: Journal, call: Call, created: dict[str, str]) -> Execution:
    """Find the call's tool, and build its context. Raises Refused."""
    if call.flaw:
        raise Refused(call.flaw)
    run, is_a_merge = journal.run, call.kind == CallKind.MERGE
    # A merge is the one call that a run in a draft makes on the workspace's own folder.
    root = None if is_a_merge else run.draft_id
    context = context_in(root, permissions_in(journal).workspace, run)
    if root and not processes.any_running_in(root):
        context.shared_loopback = None  # a process has its row first, so the keeper is not asked
    context.created = created
    context.attached = attachment_at(run, call.args.get("path"))
    context.show_output = partial(storage.write_live, call.run_id, call.pk)
    return Execution(journal, call, _tool_of(journal, call), context, created)


def _tool_of(journal: Journal, call: Call) -> Tool:
    match call.kind:
        case CallKind.MERGE:
            return reviews.merge_tool(journal.run)
        case CallKind.AGENT:
            return agent_start.tool_for(journal.run, permissions_in(journal))
        case CallKind.PERMISSION:
            return permission_tool(call.tool)
    return tool_for(journal.run, call.tool, call.args)


class PreparedCall:
    """A call with valid arguments, on its way through steps 2 to 8."""

    def __init__(self, execution: Execution, assessment: Assessment, planner: Planner) -> None:
        """Raises Refused if the terms of the call's promotion are invalid."""
        self.execution, self.assessment = execution, assessment
        self.journal, self.call = execution.journal, execution.call
        self.permissions = permissions_in(self.journal)
        self.effect = assessment.effect or execution.tool.effect
        self.terms = PromotionTerms(
            self.journal, self.call, planner, self.permissions.rules, execution.state
        )
        context, run = execution.context, self.journal.run
        context.seen = seen_before(run, self.call, self.permissions.agent)
        context.for_a_model = self.call.by_model
        context.shown_hosts = assessment.reach
        context.is_evidence = self.terms.is_evidence
        context.history = standing_change_sets(run) if assessment.needs_history else ()

    def facts(self, subject: Subject, preview: CallPreview | None = None) -> Facts:
        declared = self.terms.declared
        return facts_on(
            self.journal.run,
            self.call,
            subject,
            self.assessment,
            self.permissions,
            preview=preview,
            demanded=declared.authority if declared else None,
        )

    def record(self, subject: Subject, facts: Facts, ruled: Verdict) -> None:
        call_fields.set_facts(self.call, subject, facts)
        call_fields.set_verdict(self.call, ruled)
