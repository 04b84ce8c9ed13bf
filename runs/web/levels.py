from runs.models import Autonomy, Workspace

LEVELS = {
    Autonomy.ADVISORY: "Every call asks, even a read.",
    Autonomy.SEMI: "Reads and tests run. Changes ask.",
    Autonomy.FULL: "Changes run too. Deletions, secrets and the network ask.",
}


def levels_in(workspace: Workspace) -> dict[Autonomy, str]:
    return {
        level: text
        for level, text in LEVELS.items()
        if level.within(workspace.max_autonomy) == level
    }
