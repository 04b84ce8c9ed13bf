"""Who is behind a code host's delivery: a person who may write, a stranger, or Helix itself."""

import json

from django.db.models import Q

from runs.engine.context.tool_context import keyring_of
from runs.errors import Unanswered
from runs.models import PullRequest, Sender, Trigger
from runs.senders.base import Origin
from tools.code_hosts.http import CodeHostError
from tools.code_hosts.registry import api_of
from tools.core.text import shorten
from tools.secrets.code_hosts import code_host_for


def why_denied(trigger: Trigger, origin: Origin) -> str:
    """Return "" if the person may start a run. Raises Unanswered if the host does not say.

    Only the host knows who may write. A payload's `author_association` does not tell, because a
    member or a collaborator may have only read access.
    """
    if not trigger.needs_write_access or origin.is_its_owner:
        return ""
    if not (origin.person and origin.repository):
        return "The payload does not name a person and a repository, so access cannot be checked."
    person = shorten(origin.person, 100)
    hosts = keyring_of(trigger.workspace).code_hosts.values()
    host = code_host_for(origin.repository, (each for each in hosts if each.kind == trigger.sender))
    if host is None:
        return (
            f"Helix cannot ask whether {person} has write access, because no "
            f"{Sender(trigger.sender).label} connection of the workspace serves "
            f"{shorten(origin.repository, 200)}."
        )
    repository = host.repository_at(origin.repository)
    try:
        may_write = api_of(host).may_write(repository, origin.person)
    except CodeHostError as error:
        raise Unanswered(
            f"Helix could not ask whether {person} has write access. {error}"
        ) from None
    return "" if may_write else f"{person} has no write access to {repository}."


def why_helixs_own(origin: Origin) -> str:
    """Say so if the event follows from a pull request of Helix's, which could go on for ever.

    The person does not tell, because the connection's token may be a maintainer's own.
    """
    if origin.branch:
        alike = PullRequest.objects.filter(branch=origin.branch)
    elif origin.commit:  # a status names only its commit
        is_its_own = Q(commits__icontains=json.dumps(origin.commit))
        alike = PullRequest.objects.filter(is_its_own | Q(push__tip=origin.commit))
    else:
        return ""
    repositories = alike.values_list("repository", flat=True)
    if any(origin.repository.lower().endswith(f"/{name.lower()}") for name in repositories):
        return "It follows from one of Helix's own pull requests, so a run could begin a loop."
    return ""
