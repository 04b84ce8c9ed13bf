"""Reading this machine's settings for package managers. A file that is invalid counts as empty."""

import configparser
import os
import re
import tomllib
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

# A later file overrides an earlier one. `$NAME` is the file that the variable names.
_FILES = {
    "pip": (
        *("/etc/xdg/pip/pip.conf", "/etc/pip.conf", "~/.pip/pip.conf", "~/.config/pip/pip.conf"),
        "$PIP_CONFIG_FILE",
    ),
    "uv": ("/etc/uv/uv.toml", "~/.config/uv/uv.toml"),
    "npm": ("/etc/npmrc", "~/.npmrc", "$NPM_CONFIG_USERCONFIG", "$npm_config_userconfig"),
    "yarn": ("~/.yarnrc", "~/.yarnrc.yml"),
    "cargo": ("~/.cargo/config", "~/.cargo/config.toml"),
    "go": ("~/.config/go/env",),
    "maven": ("~/.m2/settings.xml",),
    "gem": ("~/.gemrc",),
}
_NAME_AND_VALUE = re.compile(r"""^\s*"?([^\s#;="]+?)"?(?:\s*=|:?\s)\s*["']?([^\s"']*)""")


def settings_files() -> list[Path]:
    return [path for program in _FILES for path in _files_of(program)]


def texts_of(program: str) -> Iterator[str]:
    for path in _files_of(program):
        with suppress(OSError):
            yield path.read_text(errors="replace")


def of_pip() -> dict[str, str]:
    found: dict[str, str] = {}
    parser = configparser.RawConfigParser(strict=False)
    for text in texts_of("pip"):
        with suppress(configparser.Error):
            parser.read_string(text)
    for section in filter(parser.has_section, ("global", "download", "install")):
        found |= {name.replace("_", "-"): value for name, value in parser.items(section)}
    return found | variables("pip_")


def of_npm() -> dict[str, str]:
    found = in_lines(texts_of("npm")) | variables("npm_config_")
    return {name: os.path.expandvars(value) for name, value in found.items()}


def in_toml(program: str) -> Iterator[dict[str, Any]]:
    for text in texts_of(program):
        with suppress(tomllib.TOMLDecodeError):
            yield tomllib.loads(text)


def in_lines(texts: Iterable[str]) -> dict[str, str]:
    """Read lines such as `name=value`, `name "value"` and `name: value`."""
    lines = (_NAME_AND_VALUE.match(line) for text in texts for line in text.splitlines())
    return {found[1]: found[2] for found in lines if found}


def variables(prefix: str) -> dict[str, str]:
    """With the prefix `pip_`, PIP_INDEX_URL is given as `index-url`."""
    return {
        name[len(prefix) :].lower().replace("_", "-"): value
        for name, value in os.environ.items()
        if name.lower().startswith(prefix) and value
    }


def _files_of(program: str) -> list[Path]:
    paths = (Path(os.path.expandvars(name)).expanduser() for name in _FILES[program])
    return [path for path in paths if path.is_absolute() and os.path.isfile(path)]
