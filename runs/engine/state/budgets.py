"""What a run may spend. Each limit is checked before the thing that it counts."""

from collections.abc import Mapping
from typing import Any

from runs.engine.state import cards
from runs.engine.state.journal import Journal
from runs.errors import Invalid
from runs.models import CardKind, Choice, Run, Workspace
from runs.shapes import events
from runs.shapes.budget import DEFAULT_BUDGET, parse_budget
from runs.shapes.card_details import BudgetDetail

FOR_A_REQUEST = ("seconds", "tokens", "cost_usd")
FOR_A_TURN = ("turns", *FOR_A_REQUEST)
FOR_A_CALL = ("tool_calls", "seconds")
FOR_A_RETRY = ("retries",)


def for_a_run(workspace: Workspace, given: object) -> dict[str, Any]:
    """Raises Invalid. A default that is over the workspace's cap is lowered to it."""
    asked = parse_budget("budget", given)
    _require_within_cap(workspace, asked)
    return _capped(workspace, {**DEFAULT_BUDGET, **workspace.budget, **asked})


def allows(journal: Journal, keys: tuple[str, ...]) -> bool:
    """Whether something is left of each of these. If not, the run now waits at a card."""
    run = journal.run
    spent = spent_among(run, keys)
    if spent:
        cards.open_card(
            journal,
            CardKind.BUDGET,
            [Choice.EXTEND, Choice.STOP],
            reasons=[
                f"The budget of {run.budget[key]:,.10g} {_noun(key)} is spent." for key in spent
            ],
            detail=BudgetDetail(spent=spent, budget=run.budget, usage=run.usage),
        )
    return not spent


def spent_among(run: Run, keys: tuple[str, ...]) -> list[str]:
    run.budget = _capped(run.workspace, run.budget)
    return [key for key in keys if run.usage[key] >= run.budget[key]]


def spend(run: Run, **amounts: float) -> None:
    for key, amount in amounts.items():
        run.usage[key] = round(run.usage[key] + amount, 6)


def charge_ancestors_late(ended: Run) -> None:
    """Add a child's usage to the runs that stopped waiting for it, as a cancelled parent does."""
    child = ended
    while child.parent_id and child.is_final and _is_no_longer_awaited(child):
        with Journal.open(child.parent_id) as parents:
            spend(parents.run, **ended.usage)
        child = parents.run


def _is_no_longer_awaited(child: Run) -> bool:
    return Run.objects.filter(pk=child.pk, delegated_by__finished_at__isnull=False).exists()


def extend(journal: Journal, given: object, spent: list[str]) -> None:
    run = journal.run
    if not given:
        raise Invalid("budget", f'Give the new totals, such as {{"{spent[0]}": ...}}.')
    budget = run.budget | parse_budget("budget", given)
    for key in spent:
        if budget[key] <= run.usage[key]:
            cause = f"Enter a new total for {key} that is more than the {run.usage[key]:g} used."
            raise Invalid("budget", cause)
    _raise_by(journal, {key: budget[key] - run.budget[key] for key in budget})


def _raise_by(journal: Journal, more: Mapping[str, float]) -> None:
    """A child's budget is a part of its parent's, so that grows with it."""
    run = journal.run
    run.budget = {key: round(limit + more[key], 6) for key, limit in run.budget.items()}
    _require_within_cap(run.workspace, {key: run.budget[key] for key in more if more[key] > 0})
    journal.emit(events.BudgetChanged(budget=run.budget))
    if run.parent_id:
        with Journal.open(run.parent_id, journal.actor) as parents:
            _raise_by(parents, {key: max(amount, 0) for key, amount in more.items()})


def _capped(workspace: Workspace, budget: Mapping[str, Any]) -> dict[str, Any]:
    return {key: min(limit, workspace.max_budget.get(key, limit)) for key, limit in budget.items()}


def _require_within_cap(workspace: Workspace, budget: Mapping[str, float]) -> None:
    for key, limit in budget.items():
        if limit > (cap := workspace.max_budget.get(key, limit)):
            cause = f"The workspace caps {key} at {cap:,.10g}. An owner can raise that."
            raise Invalid("budget", cause)


def _noun(key: str) -> str:
    return {"cost_usd": "US dollars", "seconds": "seconds of work"}.get(key, key.replace("_", " "))
