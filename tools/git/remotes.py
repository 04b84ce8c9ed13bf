"""The remotes that a git command uses, and their hosts."""

import re
from collections.abc import Collection, Mapping

from tools.core import hosts

_LIKE_SCP = re.compile(r"(?:[^@/\s]+@)?([\w.-]+):(?!//)")
_DOMAIN_OR_ADDRESS = re.compile(r".+\.[a-zA-Z]{2,}|\d+(\.\d+){3}")  # not a tag such as `v1.2`


def used_by(words: Collection[str], settings: Mapping[str, str], branch: str) -> list[str]:
    """Return the URLs of the remotes that a command with these words may use."""
    remotes = {key[7:-4] for key in settings if re.fullmatch(r"remote\..+\.url", key)}
    names = remotes.intersection(words)
    pushes = "push" in words
    if ("--all" in words and not pushes) or {"remote", "update"} <= set(words):
        names = set(remotes)
    elif not names and "clone" not in words and not any(map(_is_an_address, words)):
        to_push = (f"branch.{branch}.pushremote", "remote.pushdefault") if pushes else ()
        chosen = (settings.get(key) for key in (*to_push, f"branch.{branch}.remote"))
        names = remotes & {next(filter(None, chosen), "origin")}
    urls = [
        (pushes and settings.get(f"remote.{name}.pushurl")) or settings[f"remote.{name}.url"]
        for name in sorted(names)
    ]
    if urls and "lfs.url" in settings:
        urls.append(settings["lfs.url"])
    if {"submodule", "--recurse-submodules"}.intersection(words):
        urls += [url for key, url in settings.items() if re.fullmatch(r"submodule\..+\.url", key)]
    used = [rewritten(url, settings, pushes=pushes) for url in urls]
    # An address in the command itself may be rewritten too, as for a mirror.
    in_words = {word: rewritten(word, settings, pushes=pushes) for word in words}
    return used + [url for word, url in in_words.items() if url != word]


def rewritten(url: str, settings: Mapping[str, str], *, pushes: bool) -> str:
    """Apply `insteadOf`. As in git, the longest match wins."""
    for ending in (".pushinsteadof", ".insteadof") if pushes else (".insteadof",):
        rules = {
            start: key.removeprefix("url.").removesuffix(ending)
            for key, start in settings.items()
            if key.startswith("url.") and key.endswith(ending) and url.startswith(start)
        }
        if rules:
            start = max(rules, key=len)
            return rules[start] + url.removeprefix(start)
    return url


def _is_an_address(word: str) -> bool:
    """An option such as `--push-option=https://ci.example` is not the remote."""
    return not word.startswith("-") and bool(host_of(word))


def host_of(url: str) -> str:
    """Return `name` or `name:port`, or "" for a path or a refspec."""
    if "://" in url:
        return next(iter(hosts.in_urls(url)), "")
    found = _LIKE_SCP.match(url)
    is_a_host = found and ("@" in found[0] or _DOMAIN_OR_ADDRESS.fullmatch(found[1]))
    return found[1].lower() if found and is_a_host else ""
