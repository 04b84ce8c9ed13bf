"""Putting together all that a command or an MCP server gets in its sandbox."""

from collections.abc import Sequence
from dataclasses import replace

from tools.context import Context
from tools.launch import environment, git_setup, pre_commit
from tools.launch.mounts import View, mounts_for
from tools.sandbox.base import Network, Spec
from tools.secrets.connections import Connection


def spec_for(
    command: Sequence[str],
    context: Context,
    view: View,
    variables: dict[str, str],
    connections: Sequence[Connection] = (),
) -> Spec:
    if view.network or not context.sandbox.works:
        settings = environment.package_settings(context)
        context.also_redact(settings.secrets)
        if not view.package_credentials:
            settings = settings.without_credentials()
        variables = settings.variables | variables
        view = replace(view, settings=(*view.settings, *settings.paths))
    if not context.sandbox.works:
        return Spec(command, context.root, git_setup.without_sandbox() | variables)
    view, variables = git_setup.set_up(context, view, variables, connections)
    view, variables = pre_commit.set_up(context, view, variables)
    mounts, read_only_at_last = mounts_for(context, view)
    workspace_paths = context.workspace_paths
    if workspace_paths.origin:  # a draft is seen at its workspace's own path
        root, seen_at = str(workspace_paths.root), str(workspace_paths.seen_at)
        mounts = [replace(each, target=workspace_paths.as_seen(each.target)) for each in mounts]
        variables = {name: value.replace(root, seen_at) for name, value in variables.items()}
    return Spec(
        command,
        workspace_paths.seen_at,
        variables,
        mounts,
        read_only_at_last,
        # Under `listed`, the caller adds the gateway. If it does not, there is no network at all.
        network=Network.HOST if view.network and not context.listed else Network.NONE,
        most_processes=context.limits.processes * 16,
    )
