"""Workspaces, their members, and what is set up in them."""

from functools import partial
from pathlib import Path

from django.conf import settings
from django.db import models
from django.utils import timezone

from runs.models.base import Record, new_id
from runs.models.level import Autonomy, Threshold
from runs.models.setting import setting
from runs.shapes import validation
from runs.shapes.demands import LONGEST_PERIOD
from runs.shapes.settings import Kind
from tools.launch import package_sources
from tools.registry import DEFAULT_GRANTS


def default_grants() -> list[str]:
    return list(DEFAULT_GRANTS)


class Network(models.TextChoices):
    OPEN = "open", "Open: an approved command can reach any host, this machine included"
    LISTED = "listed", "Listed: a command reaches only the hosts that its card shows"


class Workspace(Record):
    """A folder, with its members and what may be done in it."""

    name = setting(models.CharField(max_length=200), required=True)
    path = setting(
        models.TextField(),
        help="Only admins can give a path. By default, Helix makes a new folder.",
        names_folders=True,
        section=None,
    )
    clone = models.TextField(blank=True, help_text="The git URL that its folder is a clone of.")
    branch = setting(
        models.CharField(max_length=200, blank=True),
        help="For a clone: the branch that its folder and its drafts follow. "
        "If empty, the repository's default branch.",
        allow_blank=True,
        clean=validation.branch,
        section=None,
    )
    grants = setting(
        models.JSONField(default=default_grants, help_text="The tools that runs may use."),
        Kind.LIST,
        section=None,
    )
    tool_risks = setting(
        models.JSONField(default=dict, help_text="The risk of each MCP tool that it has."),
        Kind.MAPPING,
        help="The MCP tools to grant, each with its risk. Only admins can grant them.",
        section=None,
    )
    hosts = setting(
        models.JSONField(default=list, help_text="Those that http_request may reach."),
        Kind.LIST,
        label="Hosts",
        help="The hosts that http_request may reach. For commands, see Network.",
        clean=validation.host,
    )
    network = setting(
        models.CharField(max_length=10, choices=Network, default=Network.OPEN),
        help="In a draft, the network is always listed.",
        section=None,
    )
    package_hosts = setting(
        models.JSONField(null=True, help_text="Empty: those of this machine's settings."),
        Kind.LIST,
        label="Package sources",
        help="The hosts that an install reaches. With null, they follow this machine's settings.",
        clean=validation.host,
        section=None,
    )
    stuck_turns = setting(
        models.PositiveIntegerField(default=5),
        label="Turns without progress",
        help="After this many, a run stops and asks a person.",
        between=(1, 1000),
    )
    budget = setting(
        models.JSONField(default=dict, help_text="Replaces defaults for its runs."),
        Kind.BUDGET,
        help="The limits that replace the defaults for this workspace's runs.",
        section=None,
    )
    max_autonomy = setting(
        models.CharField(max_length=10, choices=Autonomy, default=Autonomy.FULL),
        label="Highest autonomy level",
        section="caps",
    )
    max_threshold = setting(
        models.CharField(max_length=10, choices=Threshold, default=Threshold.EXTERNAL),
        label="Highest risk that may run without a card",
        help="With write, the network asks even at full autonomy, except for what a rule allows "
        "and for an install in a draft.",
        section="caps",
    )
    max_budget = setting(
        models.JSONField(default=dict, help_text="What no run may be given more of."),
        Kind.BUDGET,
        help="The highest limits that any run may be given.",
        section=None,
    )
    card_seconds = setting(
        models.PositiveIntegerField(null=True, help_text="Until a card expires."),
        label="Seconds until a card expires",
        help="A card that expires pauses its run.",
        between=(1, LONGEST_PERIOD),
        section="caps",
    )
    mounts = setting(
        models.JSONField(default=list, help_text="Outside folders that runs may read."),
        Kind.LIST,
        label="Read-only folders",
        help="Folders outside the workspace that runs may read.",
        names_folders=True,
    )
    variables = setting(
        models.JSONField(default=dict, help_text="Set for every command."),
        Kind.MAPPING,
        label="Environment variables",
        help="Every command gets these. Do not put secrets here.",
        allow_blank=True,
        clean=validation.variables,
    )
    secret_patterns = setting(
        models.JSONField(default=list, help_text="Further secret files."),
        Kind.LIST,
        label="More secret files",
        help="Patterns, such as *.token, for files that runs must not see.",
        clean=partial(validation.text, limit=200),
    )
    draft_excludes = setting(
        models.JSONField(default=list, help_text="Folders that drafts share, read-only."),
        Kind.LIST,
        label="Folders left out of drafts",
        help="Large folders, such as data/, that are not copied. A draft can still read them.",
        clean=validation.inner_folder,
    )
    checks = setting(
        models.JSONField(default=list, help_text="Commands that Helix runs on a run's result."),
        Kind.LIST,
        label="Checks",
        help="Commands, such as the tests, that must exit with 0. Helix runs them itself when an "
        "agent says that it has finished, and before a draft is reviewed.",
        clean=partial(validation.text, limit=2000),
    )
    created_at = models.DateTimeField(default=timezone.now)
    revision = models.CharField(max_length=20, default=new_id, help_text="New with every change.")
    removed_at = models.DateTimeField(null=True, help_text="From then on only the audit shows it.")

    def __str__(self) -> str:
        return self.name

    @property
    def root(self) -> Path:
        return Path(self.path)

    @property
    def package_sources(self) -> list[str]:
        chosen = self.package_hosts
        return list(package_sources.of_this_machine() if chosen is None else chosen)


class Role(models.TextChoices):
    """Lowest first. Each may do all that the ones before it may."""

    VIEWER = "viewer"
    OPERATOR = "operator"
    OWNER = "owner"

    def includes(self, other: "Role") -> bool:
        return Role.values.index(self) >= Role.values.index(other)


class Membership(Record):
    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="memberships")
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=10, choices=Role)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["workspace", "user"], name="one_role")]

    def __str__(self) -> str:
        return f"{self.user} is {self.role} of {self.workspace}"


class SavedRunbook(Record):
    """A runbook in a workspace's library."""

    workspace = models.ForeignKey(Workspace, models.CASCADE, related_name="runbooks")
    name = models.CharField(max_length=200)
    text = models.TextField()

    class Meta:
        ordering = ["name"]
        verbose_name = "runbook"

    def __str__(self) -> str:
        return self.name
