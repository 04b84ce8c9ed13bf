"""A workspace's tabs. Each key is the name of the page's route."""

from runs.models import Workspace

DAILY = {
    "workspace": "Start",
    "workspace-runs": "Runs",
    "drafts": "Drafts",
    "runbooks": "Runbooks",
    "files": "Files",
}
SETTINGS = {
    "settings": "General",
    "repository": "Repository",  # only in a clone
    "tools": "Tools",
    "network": "Network",
    "rules": "Rules",
    "agents": "Agents",
    "memories": "Memories",
    "triggers": "Triggers",
    "connections": "Connections",
    "members": "Members",
    "notifications": "Notifications",
}


def settings_of(workspace: Workspace, open_tab: str) -> dict[str, str]:
    hidden = "" if workspace.clone or open_tab == "repository" else "repository"
    return {name: title for name, title in SETTINGS.items() if name != hidden}
