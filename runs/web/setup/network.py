"""What a workspace's commands can reach: its network, its package sources, and allowed hosts."""

from typing import Any

from django import forms
from django.http import QueryDict

from runs.models import Network
from runs.services.system import health
from runs.services.versions import Version
from runs.services.workspaces import network, workspaces
from runs.web.forms.fields import LinesField
from runs.web.forms.form import PageForm
from runs.web.forms.in_workspace import WorkspacePage
from runs.web.forms.outcome import Done
from tools.launch import gateway_trial, package_sources


class NetworkForm(PageForm):
    network = forms.ChoiceField(
        label="Commands that work in place",
        choices=Network.choices,
        widget=forms.RadioSelect,
        help_text="In a draft, the network is always listed.",
    )
    package_hosts = LinesField(
        label="Package sources",
        help_text=(
            "The hosts that an install reaches where the network is listed. In a draft it needs no "
            "card for them. One per line. A list replaces this machine's sources; leave it empty "
            "to use those."
        ),
    )

    submit_label = "Save the network"


class NetworkPage(WorkspacePage[NetworkForm]):
    template = "workspaces/network.html"
    tab = "network"
    readable_by_all = True

    def make_form(self, data: QueryDict | None) -> NetworkForm:
        workspace = self.workspace
        stored = {"network": workspace.network, "package_hosts": workspace.package_hosts or []}
        return NetworkForm(data, initial=stored)

    def version(self) -> Version:
        return Version.of(self.workspace, ["network", "package_hosts"])

    def submit(self, form: NetworkForm) -> Done:
        workspaces.update(
            actor=self.actor,
            workspace_id=self.workspace.pk,
            expected=self.expected,
            network=form.cleaned_data["network"],
            package_hosts=form.cleaned_data["package_hosts"] or None,
        )
        return Done(self.back, "The network is saved. This takes effect at each run's next call.")

    def context(self) -> dict[str, Any]:
        return {
            **super().context(),
            "problem": health.gateway_problem(),
            "proxy_problem": gateway_trial.why_the_proxy_is_unusable(),
            "default_sources": package_sources.of_this_machine(),
            "refused": network.refused_hosts(actor=self.actor, workspace_id=self.workspace.pk),
            "allowing": network.allowing_rules(actor=self.actor, workspace_id=self.workspace.pk),
            "recent_runs": network.RECENT_RUNS,
        }


class AllowForm(PageForm):
    host = forms.CharField(widget=forms.HiddenInput)

    submit_label = "Try again"


class AllowHost(WorkspacePage[AllowForm]):
    title = "Allow a host"
    tab = "network"
    embedded = True

    def make_form(self, data: QueryDict | None) -> AllowForm:
        return AllowForm(data)

    def submit(self, form: AllowForm) -> Done:
        rule = network.allow_host(
            actor=self.actor, workspace_id=self.workspace.pk, host=form.cleaned_data["host"]
        )
        message = (
            f"{rule.host} is allowed, from each run's next call. Nothing was run again, and a "
            "background process has to be started anew to reach it."
        )
        return Done(self.back, message)
