"""The proxies that the owner has set for single programs. The gateway uses them in their place.

Only the owner's own settings count, and never a project's, which a run could change.
"""

from collections.abc import Collection, Iterator
from contextlib import suppress

from tools.core import hosts
from tools.git import settings as git_settings
from tools.launch import package_settings


def for_programs(programs: Collection[str]) -> tuple[tuple[str, str], ...]:
    """Return each proxy after the host that it is for, or after "" if it is for any."""
    found = dict(_of_git()) if "git" in programs or "git-lfs" in programs else {}
    named = []
    if any(program.startswith("pip") for program in programs):
        named.append(package_settings.of_pip().get("proxy", ""))
    if {"npm", "npx", "pnpm", "yarn"}.intersection(programs):
        named += [package_settings.of_npm().get(name, "") for name in ("https-proxy", "proxy")]
    if "cargo" in programs:
        tables = (file.get("http") for file in package_settings.in_toml("cargo"))
        named += [str(each.get("proxy", "")) for each in tables if isinstance(each, dict)]
    if proxy := next((each for each in named if each not in ("", "null", "false")), None):
        found.setdefault("", proxy)
    return tuple(found.items())


def _of_git() -> Iterator[tuple[str, str]]:
    with suppress(git_settings.InvalidConfig):
        for setting in git_settings.of_owner():
            if setting.key == "http.proxy":
                yield "", setting.value
            elif (setting.section, setting.name) == ("http", "proxy"):
                has_a_wildcard = "://*." in setting.subsection
                for host in hosts.in_urls(setting.subsection.replace("://*.", "://")):
                    yield f"*.{host}" if has_a_wildcard else host, setting.value
