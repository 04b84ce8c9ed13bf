"""The kinds of run, and the few ways in which Helix treats them differently."""

from dataclasses import dataclass

# The planners that Helix has itself. Any other name is that of a plug-in.
MODEL, RUNBOOK, SERVICE, GATE, OUTCOME = "model", "runbook", "service", "gate", "outcome"
DRAFT_REVIEW = "draft-review"
HOSTED = "hosted"  # another maker's agent, which Helix runs in a draft


@dataclass(frozen=True)
class RunKind:
    # If false, an outside agent runs the calls with its own tools, and reports the results.
    helix_runs_its_calls: bool = True
    # If false, a rejected or expired card only refuses one call, and the run goes on.
    pauses_after_a_no: bool = True
    # It checks a promotion's outcome, and may change the promoting run and its rules.
    watches_a_promotion: bool = False
    pursues_a_goal: bool = False  # its goal is given in words, so it can be told more
    takes_messages: bool = True
    shows_a_plan: bool = True
    # Another maker's program does the work, in a draft. Its steps and its plan are only reported.
    hosts_an_agent: bool = False


_FOR_A_GOAL = RunKind(pursues_a_goal=True)
_KINDS = {
    RUNBOOK: RunKind(),
    HOSTED: RunKind(pursues_a_goal=True, pauses_after_a_no=False, hosts_an_agent=True),
    SERVICE: RunKind(shows_a_plan=False),
    DRAFT_REVIEW: RunKind(shows_a_plan=False),
    OUTCOME: RunKind(watches_a_promotion=True, shows_a_plan=False),
    GATE: RunKind(
        helix_runs_its_calls=False,
        pauses_after_a_no=False,
        takes_messages=False,
        shows_a_plan=False,
    ),
}


def kind_of(planner: str) -> RunKind:
    return _KINDS.get(planner, _FOR_A_GOAL)
