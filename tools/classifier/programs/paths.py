"""The risk of the paths that a command names."""

import os
import re
from collections.abc import Iterable
from dataclasses import replace
from fnmatch import fnmatchcase
from posixpath import normpath

from tools.classifier.programs.judgement import UNKNOWN, Circumstances, Judgement, combine
from tools.classifier.programs.tables import ArgumentRole
from tools.classifier.reading import Access, Nature
from tools.core.risk import Risk
from tools.workspace.paths import Place, WorkspacePaths, Zone

_MAX_PATH = 4_096
_WRITES = frozenset({ArgumentRole.WRITE, ArgumentRole.DELETE})
# A glob with a telling start, such as `id_*`, is secret if it would match one of these.
_USUAL_SECRETS = (".env", ".env.local", ".netrc", "id_rsa", "id_ed25519", "credentials.json")
# Secrets that the names of their files do not give away, for machines that we cannot look at.
_SYSTEM_SECRETS = ("/etc/shadow", "/proc/*/environ", "/run/secrets/*", "/var/run/secrets/*")
_SYSTEM_PATH = re.compile(
    r"/$|/usr(/local)?$|/(etc|boot|dev|sys|proc|var/lib|(usr/(local/)?)?(s?bin|lib\d*))(/|$)"
)
# Writing to these loses nothing, on any machine.
_DISPOSABLE_PATH = re.compile(
    r"/(var/)?tmp/|/dev/(null$|std(out|err)$|tty$|(fd|shm|tcp|udp)/)|/proc/\w+/fd/"
)


def touch_all(names: Iterable[str], role: ArgumentRole, context: Circumstances) -> Judgement:
    return combine(*(touch(name, role, context) for name in names))


def touch(name: str, role: ArgumentRole, context: Circumstances) -> Judgement:
    """What it risks to use `name` in that role."""
    if (
        role in (ArgumentRole.TEXT, ArgumentRole.ATTACHED)
        or name in ("", "-")
        or len(name) > _MAX_PATH
    ):
        return Judgement()
    context.allowance.spend(20 + len(f"{context.cwd}/{name}") // 4)
    if role in (ArgumentRole.CONFIG, ArgumentRole.PLUGIN):
        return _embedded(name, ArgumentRole.GUESS, context)
    if role in (ArgumentRole.MOVE, ArgumentRole.RENAME):
        return _move(name, role, context)
    if role in (ArgumentRole.SOURCE, ArgumentRole.TARGET, ArgumentRole.REVISION):
        return _maybe_elsewhere(name, role, context)
    if role in (
        ArgumentRole.ADDRESS,
        ArgumentRole.BODY,
        ArgumentRole.MOUNT,
        ArgumentRole.KEYED,
        ArgumentRole.GUESS,
    ):
        return _embedded(name, role, context)
    return _plain(name, role, context)


def is_private(name: str, context: Circumstances) -> bool:
    """Whether the path is known to be the run's own."""
    if context.remote or not context.certain or UNKNOWN in name or len(name) > _MAX_PATH:
        return False
    return context.workspace_paths.locate_for_command(name, context.cwd).zone is Zone.PRIVATE


def is_system_path(name: str) -> bool:
    """Whether a path on another machine holds that machine's own files, as `/etc` does."""
    return bool(_SYSTEM_PATH.match(_normalised(name)))


def replace_remotely(name: str, *, empties: bool) -> Judgement:
    """The risk of `> name` on another machine, where no rehearsal can show what the file held.

    Output that is saved in the working folder or in a log is taken to make a new file.
    """
    if _DISPOSABLE_PATH.match(_normalised(name)):
        return Judgement()
    if empties:
        return Judgement(risk=Risk.DESTRUCTIVE, reason="empties a file on another machine")
    if name.startswith(("/", "~")) and not name.endswith((".log", ".out")):
        return Judgement(risk=Risk.DESTRUCTIVE, reason="overwrites a file on another machine")
    return Judgement()


def _normalised(name: str) -> str:
    return "/" + normpath(name).lstrip("/") if name.startswith("/") else name


def could_be_secret(name: str, workspace_paths: WorkspacePaths) -> bool:
    """By its name alone, which may be a glob or only partly known."""
    name = name.replace(UNKNOWN, "*")
    if workspace_paths.is_secret(name.replace("*", "")):
        return True
    last = name.rpartition("/")[2]
    start = last.replace("?", "*").replace("[", "*").partition("*")[0]
    if start == last or len(start) < (2 if start.startswith(".") else 3):
        return False
    return any(fnmatchcase(secret, last) for secret in _USUAL_SECRETS)


def _move(name: str, role: ArgumentRole, context: Circumstances) -> Judgement:
    effect = _plain(name, ArgumentRole.WRITE, context)
    if could_be_secret(name, context.workspace_paths):  # under its new name it would not be masked
        effect = combine(effect, _plain(name, ArgumentRole.READ, context))
    folder = role is ArgumentRole.RENAME and (UNKNOWN in name or os.path.isdir(context.cwd / name))
    return replace(effect, renames_folder=folder)


def _maybe_elsewhere(name: str, role: ArgumentRole, context: Circumstances) -> Judgement:
    where, colon, path = name.partition(":")
    if colon and (role is ArgumentRole.REVISION or "/" not in where):
        return Judgement() if role is ArgumentRole.TARGET else _by_name(path, context)
    local = {ArgumentRole.SOURCE: ArgumentRole.READ, ArgumentRole.TARGET: ArgumentRole.WRITE}.get(
        role, ArgumentRole.GUESS
    )
    return touch(name, local, context)


def _embedded(word: str, role: ArgumentRole, context: Circumstances) -> Judgement:
    key, equals, value = word.partition("=")
    if role is ArgumentRole.KEYED:
        return touch(
            value,
            {"if": ArgumentRole.READ, "of": ArgumentRole.WRITE}.get(key, ArgumentRole.TEXT),
            context,
        )
    if role is ArgumentRole.MOUNT:
        return touch(word.partition(":")[0], ArgumentRole.GUESS, context)
    if word.startswith(("file://", "fileb://")):
        return touch(word.partition("://")[2], ArgumentRole.READ, context)
    if role is ArgumentRole.ADDRESS:
        return Judgement()
    body = value if equals else word
    if role is ArgumentRole.BODY:
        path = body[1:].partition(";")[0] if body.startswith(("@", "<")) else ""
        return touch(path, ArgumentRole.READ, context)
    path = body.removeprefix("@").partition("::")[0]
    return (
        _plain(path, ArgumentRole.READ, context) if _looks_like_path(path, context) else Judgement()
    )


def _looks_like_path(word: str, context: Circumstances) -> bool:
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
    return ("." in word or "/" in word) and could_be_secret(word, context.workspace_paths)


def _plain(name: str, role: ArgumentRole, context: Circumstances) -> Judgement:
    if context.remote:
        return _remote(name, role, context)
    if name.startswith(("/dev/tcp/", "/dev/udp/")):
        return Judgement(Nature.ACTION, Risk.EXTERNAL, "opens a network connection", network=True)
    if UNKNOWN in name:
        return _partly_known(name, role, context)
    place = context.workspace_paths.locate_for_command(name, context.cwd)
    if role is ArgumentRole.LIST:
        if place.secret and place.zone in (Zone.WORKSPACE, Zone.MOUNT):
            return Judgement()
        place = replace(place, secret=False)
    elif not place.secret and _is_unmatched_glob(name, place):
        place = replace(place, secret=could_be_secret(name, context.workspace_paths))
    writes = role in _WRITES
    finding = place.writing() if writes else place.reading()
    reason = finding.reason if finding.risk > Risk.SAFE else ""
    access = Access(place, writes, deletes=role is ArgumentRole.DELETE)
    return Judgement(risk=finding.risk, reason=reason, accesses=(access,))


def _remote(name: str, role: ArgumentRole, context: Circumstances) -> Judgement:
    if role is ArgumentRole.READ:
        return _by_name(name, context)
    if role in _WRITES and is_system_path(name) and not _DISPOSABLE_PATH.match(_normalised(name)):
        return Judgement(risk=Risk.DESTRUCTIVE, reason="changes another machine's system files")
    return Judgement()


def _is_unmatched_glob(name: str, place: Place) -> bool:
    return any(wildcard in name for wildcard in "*?[") and not os.path.lexists(place.path)


def _partly_known(name: str, role: ArgumentRole, context: Circumstances) -> Judgement:
    """All that can be told is the folder that it starts in, and how it ends."""
    folder, slash, _ = name.partition(UNKNOWN)[0].rpartition("/")
    of_folder = (
        ArgumentRole.WRITE if role is ArgumentRole.DELETE else role
    )  # the folder itself stays
    effect = _plain(folder + slash, of_folder, context) if slash else Judgement()
    if role in _WRITES and not slash:
        return Judgement(risk=Risk.WRITE, reason="writes a file that is named only when it runs")
    return combine(effect, _by_name(name, context)) if role is ArgumentRole.READ else effect


def _by_name(name: str, context: Circumstances) -> Judgement:
    system = any(fnmatchcase(name, pattern) for pattern in _SYSTEM_SECRETS)
    if system or could_be_secret(name, context.workspace_paths):
        return Judgement(risk=Risk.SECRET, reason=f"reads the secret file {name}")
    return Judgement()
