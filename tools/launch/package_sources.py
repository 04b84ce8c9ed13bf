"""The hosts that an install may reach: those in this machine's settings, or the public ones.

Each function below gives the addresses that one package manager would download from.
"""

import os
import re
from collections.abc import Iterator
from typing import Any
from xml.etree import ElementTree

from tools.core import hosts
from tools.launch import package_settings as settings
from tools.network.permits import is_loopback

_PYPI = "https://pypi.org"
# Where a public registry keeps its files.
_COMPANIONS = {
    "pypi.org": "files.pythonhosted.org",
    "test.pypi.org": "test-files.pythonhosted.org",
    "index.crates.io": "static.crates.io",
    "rubygems.org": "index.rubygems.org",
    "repo.maven.apache.org": "repo1.maven.org",
}


def of_this_machine() -> tuple[str, ...]:
    managers = (_pip, _uv, _npm, _cargo, _go, _maven, _gem)
    found = [host for each in managers for value in each() for host in _hosts_in(str(value or ""))]
    return tuple(dict.fromkeys([*found, *filter(None, map(_COMPANIONS.get, found))]))


def _hosts_in(value: str) -> Iterator[str]:
    """A registry on the loopback must not open all of this machine's other ports."""
    for url in re.split(r"[\s,|]+", value):
        for host in hosts.in_urls(url):
            yield f"{host}:{443 if 'https://' in url else 80}" if is_loopback(host) else host


def _pip() -> Iterator[object]:
    found = settings.of_pip()
    yield found.get("index-url", _PYPI)
    yield from (found.get(name) for name in ("extra-index-url", "find-links"))


def _uv() -> Iterator[object]:
    main = _PYPI
    for file in settings.in_toml("uv"):
        for table in (file, *_tables([file.get("pip")])):
            main = table.get("index-url", main)
            for name in ("extra-index-url", "find-links"):
                yield from table[name] if isinstance(table.get(name), list) else ()
        for index in _tables(file.get("index")):
            yield index.get("url")
            main = "" if index.get("default") else main
    given = settings.variables("uv_")
    yield given.get("default-index") or given.get("index-url") or main
    yield from (given.get(name) for name in ("index", "extra-index-url", "find-links"))


def _npm() -> Iterator[object]:
    npm = settings.of_npm()
    yarn = settings.in_lines(settings.texts_of("yarn")) | settings.variables("yarn_")
    yield npm.get("registry", "https://registry.npmjs.org")
    if "registry" not in npm | yarn:
        yield "https://registry.yarnpkg.com"
    for found in (npm, yarn, settings.variables("corepack_")):
        yield from (
            url for name, url in found.items() if re.search(r"(?i)registry\W?(server)?$", name)
        )


def _cargo() -> Iterator[object]:
    is_replaced = False
    for file in settings.in_toml("cargo"):
        sources = file.get("source")
        yield from (each.get("index") for each in _tables(file.get("registries")))
        yield from (each.get("registry") for each in _tables(sources))
        if isinstance(sources, dict):
            is_replaced |= any(
                "replace-with" in each for each in _tables([sources.get("crates-io")])
            )
    given = settings.variables("cargo_registries_")
    yield from (url for name, url in given.items() if name.endswith("-index"))
    if not is_replaced:
        yield "https://index.crates.io"


def _go() -> Iterator[object]:
    found = settings.in_lines(settings.texts_of("go")) | dict(os.environ)
    for proxy in re.split(r"[,|]", found.get("GOPROXY") or "proxy.golang.org"):
        if "." in proxy or ":" in proxy:  # not `direct` or `off`
            yield proxy if "://" in proxy else f"https://{proxy}"
    checksums = found.get("GOSUMDB") or "sum.golang.org"
    if checksums != "off":
        yield checksums if "://" in checksums else f"https://{checksums.partition('+')[0]}"


def _maven() -> Iterator[object]:
    is_replaced = False
    for text in settings.texts_of("maven"):
        try:
            root = ElementTree.fromstring(text)
        except ElementTree.ParseError:
            continue
        for kind in ("mirror", "repository", "pluginRepository"):
            yield from (url.text for url in root.iterfind(f".//{{*}}{kind}/{{*}}url"))
        mirrored = ",".join(each.text or "" for each in root.iterfind(".//{*}mirrorOf"))
        is_replaced |= bool({"*", "external:*", "central"} & set(re.split(r"[\s,]+", mirrored)))
    if not is_replaced:
        yield "https://repo.maven.apache.org"


def _gem() -> Iterator[object]:
    text = "\n".join(settings.texts_of("gem"))
    yield from re.findall(r"""^\s*-\s*["']?(https?://[^\s"']+)""", text, re.MULTILINE) or [
        "https://rubygems.org"
    ]


def _tables(among: object) -> list[dict[str, Any]]:
    """Return the tables in an array or a table of TOML."""
    values = list(among.values()) if isinstance(among, dict) else among
    return [each for each in values if isinstance(each, dict)] if isinstance(values, list) else []
