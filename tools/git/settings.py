"""Reading git's config files: those of the account that runs Helix, and a repository's own."""

import io
import os
import re
import shutil
import subprocess
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from dulwich.config import ConfigFile
from dulwich.ignore import match_pattern

_DEEPEST_INCLUDE = 10  # git's own limit
_MOST_FILES = 100
_LARGEST_FILE = 1024 * 1024
_FALSE = ("", "0", "false", "no", "off")


class InvalidConfig(Exception):
    """Git refuses a config file, so it does not work in the owner's terminal either."""


@dataclass(frozen=True)
class Setting:
    key: str  # as git lists it: the section and the name are in lower case, a subsection is not
    value: str
    origin: Path = Path()  # the file that it stands in
    included: tuple["Setting", ...] = ()  # for an `includeIf`, the settings of the file it names

    @property
    def section(self) -> str:
        return self.key.partition(".")[0]

    @property
    def subsection(self) -> str:
        return self.key.partition(".")[2].rpartition(".")[0]

    @property
    def name(self) -> str:
        return self.key.rpartition(".")[2]


def is_true(value: str) -> bool:
    return value.lower() not in _FALSE


def quoted(value: str) -> str:
    """A value or a subsection, as a config file has it."""
    return '"' + re.sub(r'["\\]', r"\\\g<0>", value).replace("\n", "\\n") + '"'


def user_folder() -> Path:
    """Where git looks for the user's `config`, `ignore` and `attributes` files."""
    return Path(os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config") / "git"


def system_folder() -> Path:
    """Where git looks for the machine's `gitconfig` and `gitattributes` files."""
    prefix = Path(git_program() or "/usr/bin/git").parent.parent
    return Path("/etc") if prefix == Path("/usr") else prefix / "etc"


def of_owner() -> list[Setting]:
    """The system's and the user's settings, in git's order: the last one of a key counts."""
    files = [user_folder() / "config", Path.home() / ".gitconfig"]
    if "GIT_CONFIG_GLOBAL" in os.environ:
        files = [Path(os.environ["GIT_CONFIG_GLOBAL"])]
    if not is_true(os.environ.get("GIT_CONFIG_NOSYSTEM", "")):
        files.insert(0, Path(os.environ.get("GIT_CONFIG_SYSTEM", system_folder() / "gitconfig")))
    return [setting for file in files for setting in _load(file, 0, [])]


def of_repository(git_folder: Path) -> list[Setting]:
    """`git_folder` may be that of a linked worktree, which shares the main one's config."""
    shared = git_folder.parent.parent if git_folder.parent.name == "worktrees" else git_folder
    try:
        return _load(shared / "config", 0, []) + _load(git_folder / "config.worktree", 0, [])
    except InvalidConfig:
        return []  # git reads that file itself, and says what is wrong with it


def flattened(settings: Iterable[Setting]) -> Iterator[Setting]:
    """All the settings that could apply, whatever the conditions of their includes."""
    for setting in settings:
        yield setting
        yield from flattened(setting.included)


def in_force(settings: list[Setting], git_folder: Path, branch: str) -> dict[str, str]:
    """The value of each key, for a repository that is on `branch`."""
    urls = [s.value for s in settings if s.section == "remote" and s.name == "url"]
    subjects = {"gitdir": [str(git_folder)], "onbranch": [branch], "hasconfig": urls}

    def applying(among: Iterable[Setting]) -> Iterator[Setting]:
        for setting in among:
            yield setting
            if setting.included and _holds(setting.subsection, subjects):
                yield from applying(setting.included)

    return {setting.key: setting.value for setting in applying(settings)}


def read_config(data: bytes) -> set[tuple[str, str]] | None:
    """The `(section.key, value)` pairs of a config file, or None if it cannot be read."""
    try:
        config = ConfigFile.from_file(io.BytesIO(data), expand_includes=False)
    except ValueError:
        return None
    return {
        (os.fsdecode(b".".join((*section, key))), os.fsdecode(value))
        for section in config.sections()
        for key, value in config.items(section)
    }


def read_small_file(path: Path) -> bytes:
    """Empty if there is no such file. A setting can name anything, such as a pipe."""
    if not os.path.isfile(path) or not os.access(path, os.R_OK):
        return b""
    with path.open("rb") as file:
        return file.read(_LARGEST_FILE)


def _holds(condition: str, subjects: dict[str, list[str]]) -> bool:
    """Whether the condition of an `includeIf` is met."""
    kind, _, pattern = condition.partition(":")
    pattern = pattern.removeprefix("remote.*.url:")
    if kind.startswith("gitdir") and not pattern.startswith("/"):
        pattern = f"**/{pattern}"
    if pattern.endswith("/"):
        pattern += "**"
    anchored = os.fsencode("/" + pattern.removeprefix("/"))
    texts = (text.removeprefix("/") for text in subjects.get(kind.removesuffix("/i"), []))
    try:
        return any(
            match_pattern(os.fsencode(text), anchored, kind.endswith("/i")) for text in texts
        )
    except Exception:  # for a malformed pattern, dulwich's error depends on its version
        return False


def _load(file: Path, depth: int, opened: list[Path]) -> list[Setting]:
    """A file's settings, with each plain `include` replaced by the settings that it includes."""
    opened.append(file)
    data = read_small_file(file)
    pairs = _parse(data) if data else ()
    if pairs is None or depth > _DEEPEST_INCLUDE or len(opened) > _MOST_FILES:
        raise InvalidConfig(file)
    found = []
    for key, value in pairs:
        setting = Setting(key, value, file)
        if setting.name != "path" or setting.section not in ("include", "includeif"):
            found.append(setting)
            continue
        included = _load(file.parent / os.path.expanduser(value), depth + 1, opened)
        if key == "include.path":
            found += included
        else:
            key = f"includeif.{_absolute(setting.subsection, file)}.path"
            found.append(replace(setting, key=key, included=tuple(included)))
    return found


def _absolute(condition: str, file: Path) -> str:
    """A `gitdir` condition that means the same in any file, and with no links to follow."""
    kind, _, pattern = condition.partition(":")
    if not kind.startswith("gitdir") or not pattern.startswith(("/", "~", "./")):
        return condition
    resolved = os.path.realpath(file.resolve().parent / os.path.expanduser(pattern))
    return f"{kind}:{os.path.join(resolved, '') if pattern.endswith('/') else resolved}"


@lru_cache(maxsize=256)
def _parse(data: bytes) -> tuple[tuple[str, str], ...] | None:
    """The keys and values in a config file, in order. None if git refuses the file.

    Dulwich loses the order of sections, which decides whether an include overrides a setting. So
    git parses the text. It is given no repository and follows no include, so it runs nothing.
    """
    if not (program := git_program()):
        return ()
    listed = subprocess.run(
        [program, "config", "--file", "-", "--no-includes", "--null", "--list"],
        input=data,
        capture_output=True,
        cwd="/",
        env={"GIT_DIR": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"},
        check=False,
    )
    if listed.returncode:
        return None
    entries = (entry.partition("\n") for entry in os.fsdecode(listed.stdout).split("\0")[:-1])
    return tuple((key, value if has_value else "true") for key, has_value, value in entries)


@lru_cache(maxsize=1)
def git_program() -> str:
    """The system's git comes first, because a folder on PATH can lie in a workspace."""
    found = shutil.which("git", path=os.defpath) or shutil.which("git")
    return os.path.realpath(found) if found else ""
