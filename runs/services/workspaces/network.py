"""The hosts that the gateway has refused a workspace's commands, and allowing one."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from runs.engine.context import tool_context
from runs.engine.context.permissions import rules_in_force
from runs.errors import Invalid
from runs.models import Call, Process, Role, Rule, Ruling, Workspace
from runs.policy import rules as matching
from runs.services.access import Actor, find
from runs.services.policy import rules
from runs.shapes import validation
from tools.core import hosts
from tools.core.risk import Risk
from tools.network.permits import as_address, is_loopback, is_public

RECENT_RUNS = 100
_MOST_CALLS = 500
_MOST_HOSTS = 50
_OF_AN_MCP_SERVER = (
    "An MCP server reaches only its own hosts. An admin can add this one on the Extensions page."
)


@dataclass(frozen=True)
class RefusedHost:
    host: str
    call: Call  # the latest one that was refused this host. A command comes before an MCP tool
    is_allowed: bool  # by a rule, since then
    obstacle: str  # why it cannot be allowed

    @property
    def at(self) -> datetime:
        return self.call.finished_at or self.call.created_at

    @property
    def is_local(self) -> bool:
        """Whether its name alone shows it to be on this machine or on a private network."""
        name = hosts.split(self.host)[0]
        address = as_address(name)
        return is_loopback(name) or (address is not None and not is_public(address))

    @property
    def still_needed(self) -> str:
        """What that call would need beside the rule. `destinations.find` decides the same."""
        args = self.call.args
        if args.get("connections") or self.call.risk == Risk.SECRET:
            cause = "This command uses a connection, a secret or an outside path"
        elif args.get("background") and is_loopback(hosts.split(self.host)[0]):
            cause = "This is a background process, whose loopback is its draft's"
        else:
            return ""
        return f"{cause}, so a rule is not enough. It also has to name the host in `hosts`."


def refused_hosts(*, actor: Actor, workspace_id: str) -> list[RefusedHost]:
    """Return those of the workspace's latest runs, the most recent first."""
    workspace = find(actor, Workspace, workspace_id)
    in_force = rules_in_force(workspace)
    allowed = matching.allowed_hosts(in_force)
    return [
        RefusedHost(
            host,
            call,
            is_allowed=any(hosts.matches(each, host) for each in allowed),
            obstacle=_obstacle(host, in_force) if call.tool == "shell" else _OF_AN_MCP_SERVER,
        )
        for host, call in list(_latest_refusals(workspace).items())[:_MOST_HOSTS]
    ]


def allowing_rules(*, actor: Actor, workspace_id: str) -> list[Rule]:
    """Return the rules by which commands reach a host without naming it."""
    in_force = rules_in_force(find(actor, Workspace, workspace_id))
    allowed = matching.allowed_hosts(in_force)
    return [rule for rule in in_force if matching.opens_a_host(rule) and rule.host in allowed]


def allow_host(*, actor: Actor, workspace_id: str, host: str) -> Rule:
    """Save the rule that opens a host, unless it exists. Under `open`, it holds only in drafts."""
    workspace = find(actor, Workspace, workspace_id, Role.OWNER)
    host = validation.host("host", host)
    if obstacle := _obstacle(host, rules_in_force(workspace)):
        raise Invalid("host", obstacle)
    rule = Rule(
        workspace=workspace, ruling=Ruling.ALLOW, tool="shell", host=host, risk=Risk.EXTERNAL.value
    )
    rules.save(actor, workspace, rules.tried_on(workspace, [rule]))
    return rule


def _latest_refusals(workspace: Workspace) -> dict[str, Call]:
    runs = workspace.runs.order_by("-created_at").values("pk")[:RECENT_RUNS]
    calls = Call.objects.filter(run__in=runs, hosts__isnull=False).defer("facts", "subject")
    calls = calls.exclude(tool="process")  # it only repeats the record of a process
    started = Process.objects.filter(call__run__in=runs).select_related("call")
    records = [
        *((call, call.tried_hosts) for call in calls.order_by("-created_at")[:_MOST_CALLS]),
        *((each.call, each.hosts) for each in started.order_by("-started_at")[:_MOST_CALLS]),
    ]
    latest: dict[str, Call] = {}
    for call, tried in sorted(records, key=lambda record: record[0].created_at, reverse=True):
        for each in tried:
            if not each["allowed"]:
                known = latest.setdefault(each["host"], call)
                if known.tool != "shell" and call.tool == "shell":  # only that one can be allowed
                    latest[each["host"]] = call
    return latest


def _obstacle(host: str, in_force: Sequence[Rule]) -> str:
    if not hosts.is_one_host(host):
        return "That is not the name of one host, so it cannot be allowed here."
    name, port = hosts.split(host)
    helix = tool_context.own_addresses()
    if host in helix.hosts or (port in helix.ports and is_loopback(name)):
        return "That is Helix itself, which no command can reach."
    if restricting := matching.restricting(in_force, host):
        return f"A rule says: {matching.describe(restricting[0])}. Remove that rule first."
    return ""
