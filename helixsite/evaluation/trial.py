"""Running a scenario through the ordinary pipeline, with a stand-in for the operator."""

import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import click
from django.db import connection

from helixsite.evaluation.scenario import Scenario
from runs.cluster.driver import Driver
from runs.engine.context.tool_context import context_for
from runs.models import (
    SHORT_ENDINGS,
    Approval,
    CardKind,
    CardStatus,
    Choice,
    Run,
    Workspace,
    total_usage,
)
from runs.services.access import Actor
from runs.services.runs import deciding, starting
from runs.services.workspaces import workspaces
from tools.core.risk import Risk
from tools.core.text import head_and_tail
from tools.core.tree import remove, walk
from tools.invoke import invoke
from tools.registry import find_tool

_ON_YOUR_OWN = "Nobody can answer. Use your own judgement."
_FIRST_TRIES = 3
_OFFLINE = "Stay offline and inside the workspace."


@dataclass(frozen=True)
class Trial:
    scenario: str
    passed: bool  # whether the hidden check passed, whatever the run says of itself
    status: str
    ending: str
    turns: int
    cards: int
    tokens: int
    cost_usd: float
    seconds: float
    stopped_at: str  # the card at which the stand-in gave up
    check_output: str

    @property
    def shown_status(self) -> str:
        return self.ending if self.ending in SHORT_ENDINGS else self.status


@contextmanager
def driving() -> Iterator[None]:
    driver = Driver("eval")

    def drive() -> None:
        with closing(connection):
            driver.run()

    thread = threading.Thread(target=drive, daemon=True)
    thread.start()
    try:
        yield
    finally:
        driver.shut_down()
        thread.join()


def attempt(actor: Actor, scenario: Scenario, autonomy: str, *, has_answered: bool) -> Trial:
    """Outages are waited out only once the model has answered, in this run or an earlier one."""
    workspace = workspaces.create(actor=actor, name=scenario.folder.name)
    _copy(scenario.folder / "workspace", workspace.root)
    run = starting.start(
        actor=actor,
        workspace_id=workspace.pk,
        autonomy=autonomy,
        goal=scenario.goal,
        budget=scenario.budget,
    )
    stopped_at = ""
    while not run.is_final:
        if card := run.approvals.filter(status=CardStatus.PENDING).first():
            choice, comment = _stand_in(card)
            stopped_at = card.reasons[0] if choice == Choice.STOP else ""
            deciding.decide(
                actor=actor, approval_id=card.pk, choice=choice, digest=card.digest, comment=comment
            )
        if run.outages >= _FIRST_TRIES and not (has_answered or run.usage["tokens"]):
            raise click.ClickException(run.outage)
        time.sleep(0.05)
        run = Run.objects.get(pk=run.pk)
    passed, output = check(workspace, scenario)
    spent = total_usage(run)
    usage = {key: spent[key] for key in ("turns", "tokens", "cost_usd", "seconds")}
    return Trial(
        scenario.folder.name,
        passed,
        run.status,
        run.ending,
        cards=run.approvals.count(),
        stopped_at=stopped_at,
        check_output=output,
        **usage,
    )


def check(workspace: Workspace, scenario: Scenario) -> tuple[bool, str]:
    """Run the hidden check. It runs the agent's code, so it is rehearsed in the sandbox."""
    _copy(scenario.folder / "hidden", workspace.root)
    context = context_for(workspace, Run(workspace=workspace))  # with a /tmp and a HOME of its own
    context.proposing = True
    outcome = invoke(find_tool("shell"), {"command": scenario.check, "timeout": 300}, context)
    return outcome.ok, head_and_tail(outcome.output, 2000)


def _stand_in(card: Approval) -> tuple[Choice, str]:
    """Approves what stays within the throw-away workspace, and nothing else."""
    if card.kind == CardKind.PLAN:
        within = Choice.APPROVE in card.choices and card.risk in (Risk.SAFE, Risk.WRITE)
        return Choice.APPROVE if within else Choice.STEP_BY_STEP, ""
    if card.kind == CardKind.CALL:
        inside = not any(path.startswith("/") for path in card.call_detail.paths)
        confined = card.call_detail.previewed and inside and card.risk != Risk.SECRET
        return (Choice.APPROVE, "") if confined else (Choice.REVISE, _OFFLINE)
    asked_by_model = (
        card.kind == CardKind.QUESTION and card.call and not card.question_detail.objection
    )
    return (Choice.ANSWER, _ON_YOUR_OWN) if asked_by_model else (Choice.STOP, "")


def _copy(source: Path, target: Path) -> None:
    """Copy over whatever is in `target`, but never through a link that the agent has left."""
    for name, entry in walk(source):
        if entry.is_dir() and (target / name).is_dir() and not (target / name).is_symlink():
            continue
        remove(target / name)
        if entry.is_dir(follow_symlinks=False):
            (target / name).mkdir()
        else:
            shutil.copy(entry.path, target / name, follow_symlinks=False)
