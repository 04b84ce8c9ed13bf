from dataclasses import dataclass

from runs.models import Autonomy, Run, Threshold, Workspace

LEVELS = {
    Autonomy.ADVISORY: "Every call asks, even a read.",
    Autonomy.SEMI: "Reads and tests run. Changes ask.",
    Autonomy.FULL: "Changes run too. Deletions, secrets and the network ask.",
}


@dataclass(frozen=True)
class Level:
    autonomy: Autonomy
    runs_external: bool


def level_in_force(run: Run) -> Level:
    """The level that the next call of the run's conversation gets, under the workspace's caps."""
    autonomy = Autonomy(run.conversation.autonomy).within(run.workspace.max_autonomy)
    threshold = Threshold(run.conversation.threshold).within(run.workspace.max_threshold)
    return Level(autonomy, autonomy == Autonomy.FULL and threshold == Threshold.EXTERNAL)


def levels_in(workspace: Workspace) -> dict[Autonomy, str]:
    return {
        level: text
        for level, text in LEVELS.items()
        if level.within(workspace.max_autonomy) == level
    }
