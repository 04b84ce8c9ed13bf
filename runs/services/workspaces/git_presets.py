"""The settings with which the form for a connection to one git server begins."""

import re
from typing import Any

from runs.services.workspaces.connections import PRESETS
from tools.core import hosts

_SSH_COMMAND = 'ssh -i "$GIT_SSH_KEY" -o IdentitiesOnly=yes -o UserKnownHostsFile="$KNOWN_HOSTS"'
_HELPER = '!f() { echo "username=$GIT_USER"; echo "password=$GIT_TOKEN"; }; f'


def for_server(server: str) -> dict[str, Any]:
    """`server` is `scheme://host`. It comes from a link, so anything else gives no settings."""
    scheme, _, host = server.partition("://")
    if scheme not in ("http", "https", "ssh") or not hosts.is_one_host(host):
        return {}
    name = re.sub(r"[^a-z0-9]+", "-", f"git-{hosts.split(host)[0]}")[:40].strip("-")
    if server == "https://github.com":
        return {**PRESETS["git"], "name": name}
    common = {
        "name": name,
        "description": f"Use this for git's remotes at {host}.",
        "programs": ["git"],
        "hosts": [host],
    }
    if scheme == "ssh":
        return common | {
            "variables": {"GIT_SSH_COMMAND": _SSH_COMMAND},
            "contents": {"GIT_SSH_KEY": "", "KNOWN_HOSTS": ""},
            "plain": ["GIT_SSH_COMMAND"],
        }
    settings = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"credential.{server}.helper",
        "GIT_CONFIG_VALUE_0": _HELPER,
    }
    return common | {
        "variables": {"GIT_USER": "", "GIT_TOKEN": "", **settings},
        "plain": ["GIT_USER", *settings],
    }
