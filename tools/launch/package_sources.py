"""The hosts that an install may reach: those in this machine's settings, or the public ones."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tools.core import hosts


@dataclass(frozen=True)
class _Ecosystem:
    variables: str  # a pattern for the names of those that name a source
    files: tuple[str, ...]
    public: tuple[str, ...]
    # A pattern for the settings that add a source. Any other takes the place of the public ones.
    additions: str = "(?!)"


_PYPI = ("pypi.org", "files.pythonhosted.org")
_ECOSYSTEMS = (
    _Ecosystem(
        r"pip_\w*(index_url|find_links)",
        ("/etc/pip.conf", "/etc/xdg/pip/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf"),
        _PYPI,
        additions=r"extra.index|find.links",
    ),
    _Ecosystem(
        r"uv_\w*(index|links)\w*",
        ("/etc/uv/uv.toml", "~/.config/uv/uv.toml"),
        _PYPI,
        additions=r"extra.index|find.links|^uv_index=",
    ),
    _Ecosystem(
        r"(npm_config|yarn|corepack)_\w*registry\w*",
        ("/etc/npmrc", "~/.npmrc", "~/.yarnrc"),
        ("registry.npmjs.org", "registry.yarnpkg.com"),
        additions=r"^\W*@|^corepack",
    ),
    _Ecosystem(
        r"cargo_registries_\w+_index",
        ("~/.cargo/config.toml",),
        ("index.crates.io", "static.crates.io"),
        additions=r"index\s*=",
    ),
    _Ecosystem(r"goproxy", ("~/.config/go/env",), ("proxy.golang.org", "sum.golang.org")),
    _Ecosystem("(?!)", ("~/.m2/settings.xml",), ("repo.maven.apache.org", "repo1.maven.org")),
    _Ecosystem("(?!)", ("~/.gemrc",), ("rubygems.org", "index.rubygems.org")),
)
SETTINGS_FILES = tuple(file for ecosystem in _ECOSYSTEMS for file in ecosystem.files)
_PUBLIC = {host for ecosystem in _ECOSYSTEMS for host in ecosystem.public}
_NAMES_NO_SOURCE = re.compile(
    r"^\s*([#;]|<!--|//)|(?<!go)proxy\W*[=:]|xmlns|schemalocation|\.xsd", re.I
)


def of_this_machine() -> tuple[str, ...]:
    return tuple(dict.fromkeys(host for each in _ECOSYSTEMS for host in _sources_of(each)))


def _sources_of(ecosystem: _Ecosystem) -> list[str]:
    found, is_replaced, setting = [], False, ""
    for line in _settings_of(ecosystem):
        if _NAMES_NO_SOURCE.search(line):
            continue
        if not line[:1].isspace():  # an indented line goes on with the setting above it
            setting = line
        named = hosts.in_urls(line)
        found += named
        adds = re.search(ecosystem.additions, f"{setting}\n{line}", re.IGNORECASE | re.MULTILINE)
        if set(named) - _PUBLIC and not adds:
            is_replaced = True
    uses_the_public_ones = not is_replaced or set(found) & set(ecosystem.public)
    return [*found, *(ecosystem.public if uses_the_public_ones else ())]


def _settings_of(ecosystem: _Ecosystem) -> Iterator[str]:
    for name, value in os.environ.items():
        if re.fullmatch(ecosystem.variables, name, re.IGNORECASE):
            yield f"{name}={value}"
    for file in (Path(name).expanduser() for name in ecosystem.files):
        if file.is_file() and os.access(file, os.R_OK):
            yield from file.read_text(errors="replace").splitlines()
