"""What each autonomy level lets run, in a sentence. `parts/level_help.html` has the details."""

from runs.models import Autonomy, Run, Workspace

LEVELS = {
    Autonomy.ADVISORY: "Every call asks, even a read.",
    Autonomy.SEMI: "Reads, tests and formatters run. Other changes to the folder ask.",
    Autonomy.FULL: (
        "Changes run too. Deleting your own files and using secrets ask, "
        "and by default so does the network."
    ),
}


def levels_in(workspace: Workspace) -> dict[Autonomy, str]:
    """Return the levels that the workspace allows, each with its sentence."""
    return {
        level: sentence
        for level, sentence in LEVELS.items()
        if level.within(workspace.max_autonomy) == level
    }


def levels_of(run: Run) -> dict[Autonomy, str]:
    """Return the levels that a run's page offers."""
    levels = levels_in(run.workspace)
    if run.kind.hosts_an_agent:
        del levels[Autonomy.ADVISORY]
    return levels
