"""Each sender's dialect."""

from runs.models import Sender
from runs.senders.alertmanager import Alertmanager
from runs.senders.base import Dialect
from runs.senders.code_hosts import Gitea, GitHub, GitLab
from runs.senders.standard import Standard

DIALECTS: dict[str, Dialect] = {
    Sender.GITHUB: GitHub(),
    Sender.GITLAB: GitLab(),
    Sender.GITEA: Gitea(),
    Sender.ALERTMANAGER: Alertmanager(),
    Sender.STANDARD: Standard(),
}
