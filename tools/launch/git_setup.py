"""Setting git up in the sandbox to act as it does in the owner's terminal, without credentials.

The config is read-only there: a rehearsal must not be able to set what a later `git push` runs.
"""

import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from tools.context import Context
from tools.git import settings as git_settings
from tools.git.risky_settings import runs_program
from tools.git.settings import InvalidConfig, Setting, flattened, is_true, quoted
from tools.git.sharing import holds_credential, is_shared
from tools.launch.git_files import INSIDE, GitFiles
from tools.launch.mounts import View
from tools.secrets import git_signing
from tools.secrets.connections import Connection
from tools.workspace.paths import SECRET_PATTERNS

_LOCATIONS = ("GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_NOSYSTEM", "XDG_CONFIG_HOME")
_FILTER_COMMANDS = ("clean", "smudge", "process")
# The names of the settings whose value is a file that git only reads.
_COPIED = frozenset(
    {"template", "ignorerevsfile", "file", "orderfile", "skiplist", "signaturefile", "sslcainfo"}
    | {"allowedsignersfile", "revocationfile"}
)
_HELIX_SETTINGS = (
    Setting("safe.directory", "*"),
    # Housekeeping in the background would be cut off, and would swell the change set.
    Setting("gc.auto", "0"),
    Setting("maintenance.auto", "false"),
    # The sandbox does not show the repository's other worktrees, so git would think them gone.
    Setting("gc.worktreepruneexpire", "never"),
)


def without_sandbox() -> dict[str, str]:
    """The variables with which an unconfined git finds the owner's own config files."""
    return {name: os.environ[name] for name in _LOCATIONS if name in os.environ}


def set_up(
    context: Context, view: View, variables: dict[str, str], connections: Sequence[Connection]
) -> tuple[View, dict[str, str]]:
    """Write git's config for a command. Gives its view and its variables, with what git needs."""
    files = GitFiles(context)
    try:
        owners = git_settings.of_owner()
    except InvalidConfig:
        refused = files.store("the-owners-gitconfig-is-invalid", b"Mend it in a terminal.\n")
        return view, variables | {"GIT_CONFIG_GLOBAL": refused}
    repositories = git_signing.repositories(context.root)
    local = [setting for each in repositories for setting in git_settings.of_repository(each)]
    possible = list(flattened(owners + local))
    settings = [*_defaults(owners), *_required_filters(possible), *owners]
    translated = [*_Translator(files, view).translate(settings), *_HELIX_SETTINGS]
    config = files.store("gitconfig", _as_file(translated))
    variables = variables | {"GIT_CONFIG_GLOBAL": config, "GIT_CONFIG_NOSYSTEM": "1"}
    if (repository := context.repository) and repository.prefix:
        # The workspace is a mount point, where git would stop looking for its repository.
        variables["GIT_DISCOVERY_ACROSS_FILESYSTEM"] = "1"
    if any(map(git_signing.asks_for_signatures, possible)):
        variables |= _signing(repositories, connections, files, variables)
    view = replace(view, settings=(*view.settings, *files.shown))
    return replace(view, masked=(*view.masked, *files.masked)), variables


def _defaults(owners: list[Setting]) -> Iterator[Setting]:
    """The settings that apply unless the owner has set something else."""
    folder = git_settings.user_folder()
    yield Setting("core.excludesfile", str(folder / "ignore"), folder)
    yield Setting("core.attributesfile", str(folder / "attributes"), folder)
    yield Setting("init.defaultbranch", "master")
    if not any(each.key == "user.useconfigonly" and is_true(each.value) for each in owners):
        yield Setting("user.name", "Helix")
        yield Setting("user.email", os.environ.get("EMAIL") or "helix@localhost")


def _required_filters(settings: list[Setting]) -> Iterator[Setting]:
    """Make every filter required.

    A filter can fail only because of the sandbox, and git would then commit the unfiltered file.
    """
    commands = [s for s in settings if s.section == "filter" and s.name in _FILTER_COMMANDS]
    switched_off = {setting.subsection for setting in commands if not setting.value}
    for name in sorted({setting.subsection for setting in commands} - switched_off):
        yield Setting(f"filter.{name}.required", "true")
        # A required filter must have a command for each direction.
        yield Setting(f"filter.{name}.clean", "cat")
        yield Setting(f"filter.{name}.smudge", "cat")


def _signing(
    repositories: list[Path],
    connections: Sequence[Connection],
    files: GitFiles,
    variables: Mapping[str, str],
) -> dict[str, str]:
    """The variables that switch signing off, unless a connection lends the key.

    Without the key, git would refuse to commit. Only variables override a repository's config.
    `tools.changes.unsigned` reports the unsigned commits.
    """
    each_repository = map(git_signing.settings_for, repositories if connections else [])
    able = [each for each in each_repository if git_signing.lends_key(connections, each)]
    for settings in able:
        files.show_public_key(settings.get("user.signingkey", ""))
    if able:
        return {}
    given = variables.get("GIT_CONFIG_COUNT", "")
    first = int(given) if given.isdecimal() else 0
    found = {"GIT_CONFIG_COUNT": str(first + len(git_signing.SWITCHES))}
    for number, key in enumerate(git_signing.SWITCHES, first):
        found |= {f"GIT_CONFIG_KEY_{number}": key, f"GIT_CONFIG_VALUE_{number}": "false"}
    return found


@dataclass(frozen=True)
class _Translator:
    """Turns the owner's settings into those that mean the same in the sandbox."""

    files: GitFiles
    view: View

    def translate(self, settings: Iterable[Setting]) -> Iterator[Setting]:
        for setting in filter(is_shared, settings):
            if (value := self._value(setting)) is not None:
                yield replace(setting, value=value)
            if setting.key == "core.excludesfile":
                yield from self._ignoring_siblings(setting)

    def _ignoring_siblings(self, setting: Setting) -> Iterator[Setting]:
        """In a subfolder's repository, and in no other, git ignores the rest of the work tree."""
        files = self.files
        repository = files.context.repository
        if repository and repository.prefix:
            ignored = self._ignore_file(setting, Path(repository.prefix))
            included = files.store("gitconfig", _as_file([replace(setting, value=ignored)]))
            git_dir = files.context.workspace_paths.as_seen(repository.git_dir)
            yield Setting(f"includeif.gitdir:{_literal(str(git_dir))}.path", included)

    def _ignore_file(self, setting: Setting, prefix: Path) -> str:
        patterns = (*_all_but(prefix), *self.view.ignored)
        ours = os.fsencode("".join(f"{pattern}\n" for pattern in patterns))
        return self.files.store(
            "gitignore", ours + self.files.read(setting) + self._masked_files(prefix)
        )

    def _value(self, setting: Setting) -> str | None:
        """The setting's value in the sandbox, or None to leave the setting out."""
        key, value = setting.key, setting.value
        files = self.files
        if key == "core.excludesfile":
            return self._ignore_file(setting, Path())
        if key == "core.attributesfile":
            return files.store("gitattributes", self._attributes(setting))
        if setting.section == "http" and setting.name == "proxy" and files.context.listed:
            return None  # git has to use the gateway, which passes its requests on to that proxy
        if holds_credential(setting):
            return _without_credential(setting)
        if setting.section == "includeif":
            return files.store("gitconfig", _as_file(self.translate(setting.included)))
        if setting.section == "alias" and self.view.network:
            # A command is judged by its words, and no rehearsal shows what this one does.
            meaning = value[1:] if value.startswith("!") else f"git {value}"
            return "!" + _refusal(f"an alias cannot use the network. Write it out: {meaning}")
        if setting.section == "filter" and setting.name == "required" and not is_true(value):
            return None
        if value.startswith(("/", "~")) and (place := self._place(setting)):
            return place
        if "/" in value and runs_program(key, value):
            files.show_programs(setting)
        return value

    def _place(self, setting: Setting) -> str:
        """The path in the sandbox of the file or folder that a setting names."""
        files = self.files
        path = Path(os.path.expanduser(setting.value))
        if setting.name in _COPIED:
            return files.store(setting.name, files.read(setting))
        if setting.key in ("core.hookspath", "init.templatedir"):
            files.show_folder(setting)
            visible = [form for form in (path, path.resolve()) if files.is_visible(form)]
            # Never fall back on a path in the run's own HOME, where any call could put a hook.
            return str(visible[0]) if visible else os.devnull
        if setting.key == "lfs.storage" and not path.is_relative_to(files.context.root):
            # In the run's own HOME, the only copy of a committed file would vanish with the run.
            return str(INSIDE / "lfs.storage-must-be-in-the-workspace")
        return ""

    def _masked_files(self, prefix: Path) -> bytes:
        """Git must not commit, stash or clean away the empty stand-in of a masked file."""
        root = self.files.context.root
        names = (path.relative_to(root) for path in self.view.masked if path.is_relative_to(root))
        return os.fsencode("".join(f"\n/{_literal(str(prefix / name))}" for name in names))

    def _attributes(self, setting: Setting) -> bytes:
        """Git must not show a secret file's earlier values, which we cannot know and redact."""
        hidden = _without_diffs(self.files.context.workspace_paths.secret_patterns)
        system = git_settings.read_small_file(git_settings.system_folder() / "gitattributes")
        return b"\n".join([system, self.files.read(setting), hidden])


@lru_cache(maxsize=64)
def _without_diffs(own_patterns: tuple[str, ...]) -> bytes:
    patterns = (*SECRET_PATTERNS, *own_patterns)
    globs = (f"{each}**" if each.endswith("/") else each for each in patterns)
    hidden = [f"**/{each.replace(' ', '?')} -diff" for each in globs]
    examples = [f"*.{end} !diff" for end in ("example", "sample", "template", "dist", "pub")]
    return os.fsencode("\n".join(hidden + examples))


def _all_but(folder: Path) -> Iterator[str]:
    """Patterns that ignore all of a work tree except one folder."""
    way = ""
    for name in folder.parts:
        yield f"{way}/*"
        way += f"/{_literal(name)}"
        yield f"!{way}/"


def _without_credential(setting: Setting) -> str | None:
    """A command is replaced by one that fails, so that git does not go on without it."""
    refusal = _refusal(f"{setting.key} seems to hold a credential, so the sandbox does not get it.")
    if setting.section == "alias":
        return f"!{refusal}"
    is_command = setting.section in ("filter", "merge") and runs_program(setting.key, setting.value)
    return refusal if is_command else None


def _refusal(reason: str) -> str:
    """A command line that says why and fails. Its `#` drops the arguments that git appends."""
    return f"printf >&2 'Helix: %s\\n' {shlex.quote(reason)}; exit 1 #"


def _as_file(settings: Iterable[Setting]) -> bytes:
    return b"".join(map(_as_lines, settings))


@lru_cache(maxsize=1024)
def _as_lines(setting: Setting) -> bytes:
    subsection = f" {quoted(setting.subsection)}" if setting.subsection else ""
    heading = f"[{setting.section}{subsection}]"
    return os.fsencode(f"{heading}\n\t{setting.name} = {quoted(setting.value)}\n")


def _literal(name: str) -> str:
    return re.sub(r"[][*?\\!#]", r"\\\g<0>", name).replace("\n", "?")
