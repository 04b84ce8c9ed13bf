"""Simulating a runbook or trigger, and replaying a run. Calls are assessed but never executed."""

import asyncio
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from runs.engine import triggers
from runs.engine.calls import idempotency
from runs.engine.context.permissions import Permissions
from runs.engine.context.tool_context import context_for, sandbox
from runs.engine.state import new_run
from runs.errors import Conflict
from runs.models import (
    Autonomy,
    Call,
    Conversation,
    Mode,
    Ruling,
    Run,
    Threshold,
    Trigger,
    Workspace,
)
from runs.planners.base import Unavailable
from runs.planners.controls import running_order
from runs.planners.runbook import reader
from runs.planners.runbook.format import Step
from runs.planners.runbook.script import Script
from runs.planners.service import observe
from runs.policy.replay import rejudge
from runs.policy.subject import Subject
from runs.policy.verdict import Facts, verdict
from runs.services.access import Actor, find
from runs.shapes import validation
from runs.shapes.demands import Demands
from tools.base import Assessment
from tools.core.errors import Interrupted, Refused
from tools.core.risk import Risk
from tools.core.text import storable, storable_json
from tools.registry import find_tool

_SIMULATION_SECONDS = 10  # for all its steps together, since a web request waits for them


@dataclass(frozen=True)
class Foreseen:
    """A call that would be proposed."""

    title: str
    tool: str = ""
    args: Mapping[str, Any] = field(default_factory=dict)
    only_if: str = ""
    unknown: bool = False  # it depends on an output or on a model, or time ran out
    risk: str = ""
    verdict: str = ""
    reasons: Sequence[str] = ()
    authority: Demands | None = None
    out_of_time: bool = False
    declared: Risk = Risk.SAFE  # what a plan assumes of a step for the model
    asks_in_plan: bool = False  # it is known beforehand to ask, so its plan has a card
    rehearsal_decides: bool = False  # whether it asks depends on the files that it changes

    @property
    def is_certain(self) -> bool:
        return not (self.only_if or self.unknown or self.rehearsal_decides)


@dataclass(frozen=True)
class Simulation:
    autonomy: str
    mode: str
    steps: Sequence[Foreseen]
    plan_card: bool = False

    @property
    def cards(self) -> int:
        """How many cards are certain to open if the plan is approved step by step."""
        asking = sum(step.verdict == Ruling.ASK for step in self.steps if step.is_certain)
        return asking + 1 if self.plan_card else asking

    @property
    def at_least(self) -> bool:
        """Whether a run may open more cards than `cards`."""
        return any(
            step.unknown or step.rehearsal_decides or (step.only_if and step.verdict == Ruling.ASK)
            for step in self.steps
        )


@dataclass(frozen=True)
class Replayed:
    call: Call
    was: str
    verdict: str
    why: str

    @property
    def differs(self) -> bool:
        return self.was != self.verdict


def of_runbook(
    *,
    actor: Actor,
    workspace_id: str,
    runbook: str,
    inputs: Mapping[str, Any] | None = None,
    autonomy: str | None = None,
    draft: bool = False,
) -> Simulation:
    workspace = find(actor, Workspace, workspace_id)
    run = new_run.make(
        workspace,
        runbook=runbook,
        inputs=reader.check_with_inputs(runbook, inputs or {})[1],
    )
    level = validation.one_of("autonomy", autonomy or Autonomy.SEMI, Autonomy)
    return _simulate(run, Conversation(workspace=workspace, autonomy=level, in_draft=draft))


def of_trigger(*, trigger: Trigger, payload: Any) -> Simulation:
    return _simulate(*triggers.draft(trigger, payload))


def replay(
    *, actor: Actor, run_id: str, autonomy: str | None = None, threshold: str | None = None
) -> list[Replayed]:
    """Judge each call again by today's grants, rules and caps, at its own or the given level."""
    run = find(actor, Run, run_id)
    today, workspace = Permissions.for_run(run), run.workspace
    autonomy = autonomy and validation.one_of("autonomy", autonomy, Autonomy)
    threshold = threshold and validation.one_of("threshold", threshold, Threshold)
    found = []
    for call in run.calls.filter(facts__isnull=False).order_by("position", "number"):
        facts: Any = call.facts
        changed = {
            "granted": today.has_granted(call.tool),
            "cap": workspace.max_threshold,
            "autonomy": Autonomy(autonomy or facts["autonomy"]).within(workspace.max_autonomy),
            "threshold": Threshold(threshold or facts.get("threshold", "write")).within(
                workspace.max_threshold
            ),
        }
        # A rule for this run applies only to the calls after the decision that added it.
        then = Facts(**facts)
        made_before = then.rules.ids if then.rules else ()
        rules = [rule for rule in today.rules if not rule.run_id or rule.pk in made_before]
        now = rejudge(call.subject or {}, facts, rules, **changed)
        found.append(Replayed(call, verdict(then).ruling, now.ruling, now.reason))
    return found


def _simulate(run: Run, conversation: Conversation) -> Simulation:
    if run.runbook:
        script = Script(run)
        proposed = list(_steps_of(script, script.runbook.tasks, ""))
    elif run.mode:
        proposed = list(_decisions_of(run))
    else:
        proposed = [Foreseen("Whatever the model proposes", unknown=True)]
    permissions = Permissions.of(conversation, run)
    deadline = time.monotonic() + _SIMULATION_SECONDS
    steps = [_judged(step, run, permissions, deadline) for step in proposed]
    asks = any(step.asks_in_plan and not step.only_if for step in steps)
    return Simulation(permissions.autonomy, run.mode, steps, plan_card=bool(run.runbook) and asks)


def _steps_of(script: Script, steps: Sequence[Step], only_if: str) -> Iterator[Foreseen]:
    needs = {step.id: [n for n in step.needs if any(n == s.id for s in steps)] for step in steps}
    for step in map(script.steps.__getitem__, running_order(needs)):
        title = step.title or step.id
        if step.for_a_model:
            yield Foreseen(
                title,
                only_if=only_if,
                unknown=True,
                declared=Risk.WRITE if step.goal else Risk.SAFE,
                reasons=["It is a step for the model."],
            )
        for call in script.known_calls(step):
            yield Foreseen(
                title, call.tool, call.args, only_if, not call.final, authority=call.authority
            )
        yield from _steps_of(script, step.on_failure, f"{step.id} fails")
        for choice, branch in step.routes.items():
            yield from _steps_of(script, branch, f"the model chooses {choice}")


def _decisions_of(run: Run) -> Iterator[Foreseen]:
    if run.mode == Mode.OBSERVE_ONLY:
        return
    if not sandbox().works:
        raise Conflict(
            "Simulating a service runs its observer. That needs a sandbox, and none works here."
        )
    try:
        decision = asyncio.run(observe(run.inputs["service"], run.trigger, run.inputs["payload"]))
    except Unavailable as error:
        raise Conflict(str(error)) from None
    for choice, uses in decision["options"].items():
        only_if = f"the model chooses {choice}" if decision["question"] else ""
        yield from (Foreseen(use["tool"], use["tool"], use["args"], only_if) for use in uses)


def _judged(step: Foreseen, run: Run, permissions: Permissions, deadline: float) -> Foreseen:
    if not step.tool:
        level = Facts(
            risk=step.declared, autonomy=permissions.autonomy, threshold=permissions.threshold
        )
        return replace(step, asks_in_plan=verdict(level).ruling == Ruling.ASK)
    context = context_for(run.workspace, run)
    context.start_clock(deadline - time.monotonic())
    try:
        context.checkpoint()
        assessment = find_tool(step.tool).assess(context, dict(step.args))
    except Interrupted:
        reason = "The simulation ran out of time. A run would judge this step in its turn."
        return replace(step, unknown=True, out_of_time=True, reasons=[reason])
    except Refused as error:
        return replace(
            step, verdict="" if step.unknown else Ruling.DENY, reasons=[storable(str(error))]
        )
    if idempotency.is_spent(run.workspace_id, step.tool, assessment.key):
        return replace(
            step, reasons=[f"It would not run: the key {storable(assessment.key)} is used."]
        )
    run.connections = [*run.connections, *assessment.connections]  # the run is never saved
    return _with_verdict(step, assessment, permissions)


def _with_verdict(step: Foreseen, assessment: Assessment, permissions: Permissions) -> Foreseen:
    subject = Subject.of(step.tool, assessment.risk, assessment)
    known = Subject.of(step.tool, assessment.known_risk, assessment)
    ruled = verdict(permissions.expected_facts(subject, assessment, authority=step.authority))
    in_plan = verdict(permissions.expected_facts(known, assessment, authority=step.authority))
    at_worst = verdict(permissions.facts(subject, assessment, authority=step.authority))
    return replace(
        step,
        risk=assessment.risk,
        verdict=ruled.ruling,
        reasons=storable_json([*assessment.reasons, ruled.reason]),
        asks_in_plan=in_plan.ruling == Ruling.ASK,
        rehearsal_decides=in_plan.ruling != at_worst.ruling,
    )
