"""A workspace's tabs. Each key is the name of the page's route."""

DAILY = {
    "workspace": "Start",
    "workspace-runs": "Runs",
    "drafts": "Drafts",
    "runbooks": "Runbooks",
    "files": "Files",
}
SETTINGS = {
    "settings": "General",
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
