"""Whether the owner signs commits and tags, and whether a command has the key to do so."""

import os
import re
from collections.abc import Mapping, Sequence
from glob import glob
from pathlib import Path

from tools.classifier.reading import Nature, Part
from tools.git import settings as git_settings
from tools.git.location import find_repository
from tools.git.settings import InvalidConfig, Setting, is_true
from tools.secrets.connections import Connection

SIGNS_COMMITS = "commit.gpgsign"
SIGNS_TAGS = "tag.gpgsign"
SIGNS_ANNOTATED_TAGS = "tag.forcesignannotated"
SWITCHES = (SIGNS_COMMITS, SIGNS_TAGS, SIGNS_ANNOTATED_TAGS, "push.gpgsign")
_MOST_REPOSITORIES = 30  # their config files are read before every command
_COMMITTING = frozenset(
    {"commit", "merge", "pull", "rebase", "cherry-pick", "revert", "am", "tag", "subtree"}
)
_SIGNING_ERROR = re.compile(
    r"^(error|fatal): (gpg failed to sign|unable to sign the tag|failed to sign the push"
    r"|Couldn't load public key|No private key found|Couldn't (get agent socket|find key in agent)"
    r"|either user\.signingkey|cannot run (gpg|ssh-keygen))",
    re.MULTILINE,
)


def repositories(root: Path) -> list[Path]:
    """The git folders of the workspace, of the projects directly in it and of its submodules."""
    found = find_repository(root)
    own = found.git_dir if found else root / ".git"
    inner = [(root / name).parent for name in glob("*/.git/config", root_dir=root)]
    inner += [(own / name).parent for name in glob("modules/*/config", root_dir=own)]
    return [own, *sorted(inner)[:_MOST_REPOSITORIES]]


def settings_for(git_folder: Path) -> dict[str, str]:
    """The settings that the owner's git has in a repository."""
    try:
        owners = git_settings.of_owner()
    except InvalidConfig:
        owners = []
    head = os.fsdecode(git_settings.read_small_file(git_folder / "HEAD")).strip()
    branch = head.removeprefix("ref: refs/heads/")
    settings = owners + git_settings.of_repository(git_folder)
    return git_settings.in_force(settings, git_folder, branch)


def asks_for_signatures(setting: Setting) -> bool:
    return setting.key in SWITCHES and is_true(setting.value)


def lends_key(connections: Sequence[Connection], settings: Mapping[str, str]) -> bool:
    """Whether the connections bring the signing key that `settings` name, or an agent for it."""
    variables = {name: value for each in connections for name, value in each.variables.items()}
    if "user.signingkey" in (value.lower() for value in variables.values()):
        return True  # the connection names a key of its own, through GIT_CONFIG_KEY_0
    lent = [path for each in connections for path in (*each.files, *each.sockets, *each.folders)]
    if settings.get("gpg.format") != "ssh":
        return "GNUPGHOME" in variables or any("gnupg" in path for path in lent)
    private_key = Path(os.path.expanduser(settings.get("user.signingkey", "").removesuffix(".pub")))
    return "SSH_AUTH_SOCK" in variables or any(private_key.is_relative_to(path) for path in lent)


def failed_to_sign(output: str) -> bool:
    return bool(_SIGNING_ERROR.search(output))


def warnings(root: Path, parts: Sequence[Part], connections: Sequence[Connection]) -> list[str]:
    """For the card of a command that is not rehearsed, so that nothing has been observed yet."""
    if not any(map(_may_commit, parts)):
        return []
    for git_folder in repositories(root):
        settings = settings_for(git_folder)
        signs = any(is_true(settings.get(key, "")) for key in (SIGNS_COMMITS, SIGNS_TAGS))
        if signs and not lends_key(connections, settings):
            return [
                "Any commit or tag that it makes is not signed: no connection lends it the key."
            ]
    return []


def _may_commit(part: Part) -> bool:
    if part.nature is Nature.CODE:
        return True
    if part.nature is Nature.READ:
        return False
    return any(
        (each.words[0] == "git" and not _COMMITTING.isdisjoint(each.words[1:2]))
        or each.words[1:2] == ("version",)  # as in `npm version minor`
        for each in part.invocations
    )
