"""The risk of the paths that a command names."""

import os
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase

from tools.classifier.programs.judgement import UNKNOWN, Context, Effect, combine
from tools.classifier.programs.tables import Role
from tools.classifier.reading import Access, Nature
from tools.core.risk import Risk
from tools.workspace.paths import Place, Territory, Zone

_MAX_PATH = 4_096
_WRITES = frozenset({Role.WRITE, Role.DELETE})
# A glob with a telling start, such as `id_*`, is secret if it would match one of these.
_USUAL_SECRETS = (".env", ".env.local", ".netrc", "id_rsa", "id_ed25519", "credentials.json")
# Secrets that the names of their files do not give away, for machines that we cannot look at.
_SYSTEM_SECRETS = ("/etc/shadow", "/proc/*/environ", "/run/secrets/*", "/var/run/secrets/*")


def touch_all(names: Iterable[str], role: Role, context: Context) -> Effect:
    return combine(*(touch(name, role, context) for name in names))


def touch(name: str, role: Role, context: Context) -> Effect:
    """What it risks to use `name` in that role."""
    if role in (Role.TEXT, Role.ATTACHED) or name in ("", "-") or len(name) > _MAX_PATH:
        return Effect()
    context.allowance.spend(20 + len(f"{context.cwd}/{name}") // 4)
    if role in (Role.CONFIG, Role.PLUGIN):
        return _embedded(name, Role.GUESS, context)
    if role in (Role.MOVE, Role.RENAME):
        return _move(name, role, context)
    if role in (Role.SOURCE, Role.TARGET, Role.REVISION):
        return _maybe_elsewhere(name, role, context)
    if role in (Role.ADDRESS, Role.BODY, Role.MOUNT, Role.KEYED, Role.GUESS):
        return _embedded(name, role, context)
    return _plain(name, role, context)


def is_private(name: str, context: Context) -> bool:
    """Whether the path is known to be the run's own."""
    if context.remote or not context.certain or UNKNOWN in name or len(name) > _MAX_PATH:
        return False
    return context.territory.locate_for_command(name, context.cwd).zone is Zone.PRIVATE


def could_be_secret(name: str, territory: Territory) -> bool:
    """By its name alone, which may be a glob or only partly known."""
    name = name.replace(UNKNOWN, "*")
    if territory.is_secret(name.replace("*", "")):
        return True
    last = name.rpartition("/")[2]
    start = last.replace("?", "*").replace("[", "*").partition("*")[0]
    if start == last or len(start) < (2 if start.startswith(".") else 3):
        return False
    return any(fnmatchcase(secret, last) for secret in _USUAL_SECRETS)


def _move(name: str, role: Role, context: Context) -> Effect:
    effect = _plain(name, Role.WRITE, context)
    if could_be_secret(name, context.territory):  # under its new name it would not be masked
        effect = combine(effect, _plain(name, Role.READ, context))
    folder = role is Role.RENAME and (UNKNOWN in name or os.path.isdir(context.cwd / name))
    return replace(effect, renames_folder=folder)


def _maybe_elsewhere(name: str, role: Role, context: Context) -> Effect:
    where, colon, path = name.partition(":")
    if colon and (role is Role.REVISION or "/" not in where):
        return Effect() if role is Role.TARGET else _by_name(path, context)
    local = {Role.SOURCE: Role.READ, Role.TARGET: Role.WRITE}.get(role, Role.GUESS)
    return touch(name, local, context)


def _embedded(word: str, role: Role, context: Context) -> Effect:
    key, equals, value = word.partition("=")
    if role is Role.KEYED:
        return touch(value, {"if": Role.READ, "of": Role.WRITE}.get(key, Role.TEXT), context)
    if role is Role.MOUNT:
        return touch(word.partition(":")[0], Role.GUESS, context)
    if word.startswith(("file://", "fileb://")):
        return touch(word.partition("://")[2], Role.READ, context)
    if role is Role.ADDRESS:
        return Effect()
    body = value if equals else word
    if role is Role.BODY:
        path = body[1:].partition(";")[0] if body.startswith(("@", "<")) else ""
        return touch(path, Role.READ, context)
    path = body.removeprefix("@").partition("::")[0]
    return _plain(path, Role.READ, context) if _looks_like_path(path, context) else Effect()


def _looks_like_path(word: str, context: Context) -> bool:
    if not word or word == "/" or "://" in word or word.startswith("!"):
        return False
    if not context.remote and os.path.lexists(context.cwd / word):
        return True
    if any(blank in word for blank in " \n"):
        return False
    if word.startswith(("~/", "../", "./")):
        return True
    if word.startswith("/"):  # `/etc/new` is a path; `/api/v1` is not
        return os.path.lexists("/" + word.split("/")[1])
    return ("." in word or "/" in word) and could_be_secret(word, context.territory)


def _plain(name: str, role: Role, context: Context) -> Effect:
    if context.remote:
        return _by_name(name, context) if role is Role.READ else Effect()
    if name.startswith(("/dev/tcp/", "/dev/udp/")):
        return Effect(Nature.ACTION, Risk.EXTERNAL, "opens a network connection", network=True)
    if UNKNOWN in name:
        return _partly_known(name, role, context)
    place = context.territory.locate_for_command(name, context.cwd)
    if role is Role.LIST:
        if place.secret and place.zone in (Zone.WORKSPACE, Zone.MOUNT):
            return Effect()
        place = replace(place, secret=False)
    elif not place.secret and _is_unmatched_glob(name, place):
        place = replace(place, secret=could_be_secret(name, context.territory))
    writes = role in _WRITES
    finding = place.writing() if writes else place.reading()
    reason = finding.reason if finding.risk > Risk.SAFE else ""
    access = Access(place, writes, deletes=role is Role.DELETE)
    return Effect(risk=finding.risk, reason=reason, accesses=(access,))


def _is_unmatched_glob(name: str, place: Place) -> bool:
    return any(wildcard in name for wildcard in "*?[") and not os.path.lexists(place.path)


def _partly_known(name: str, role: Role, context: Context) -> Effect:
    """All that can be told is the folder that it starts in, and how it ends."""
    folder, slash, _ = name.partition(UNKNOWN)[0].rpartition("/")
    of_folder = Role.WRITE if role is Role.DELETE else role  # the folder itself stays
    effect = _plain(folder + slash, of_folder, context) if slash else Effect()
    if role in _WRITES and not slash:
        return Effect(risk=Risk.WRITE, reason="writes a file that is named only when it runs")
    return combine(effect, _by_name(name, context)) if role is Role.READ else effect


def _by_name(name: str, context: Context) -> Effect:
    system = any(fnmatchcase(name, pattern) for pattern in _SYSTEM_SECRETS)
    if system or could_be_secret(name, context.territory):
        return Effect(risk=Risk.SECRET, reason=f"reads the secret file {name}")
    return Effect()
