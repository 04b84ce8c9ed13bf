"""Which of the owner's git settings a sandbox may have.

Any program can keep a token in git's config, so only settings that are listed here are shared.
"""

import re
from fnmatch import fnmatchcase
from functools import lru_cache

from tools.git.settings import Setting

_SHARED_SECTIONS = frozenset(
    {"add", "advice", "alias", "am", "apply", "attr", "author", "blame", "branch", "checkout"}
    | {"clean", "clone", "commit", "committer", "core", "diff", "fetch", "filter", "format", "fsck"}
    | {"gpg", "grep", "hook", "i18n", "includeif", "init", "lfs", "log", "mailinfo", "mailmap"}
    | {"merge", "notes", "pretty", "protocol", "pull", "push", "rebase", "receive", "remotes"}
    | {"rerere", "revert", "stash", "status", "submodule", "tag", "trailer", "transfer", "url"}
    | {"versionsort", "worktree", "gitflow"}
)
_SHARED_KEYS = (
    *("user.name", "user.email", "user.useconfigonly", "user.signingkey", "safe.barerepository"),
    *("remote.pushdefault", "remote.*.fetch", "remote.*.prune", "remote.*.tagopt"),
    *("http.*postbuffer", "http.*version", "http.*lowspeed*", "http.*proxy", "http.*sslcainfo"),
)
_WITHHELD_KEYS = (
    # These need a person, a key or a daemon.
    *("core.editor", "core.pager", "core.askpass", "core.sshcommand", "core.gitproxy"),
    *("core.fsmonitor*", "diff.*tool", "merge.*tool"),
    # An external diff program is given secret files too, whatever their attributes say.
    "diff.external",
    # Helix reads the index to tell which files are tracked, and cannot read a split one.
    "core.splitindex",
)
_CREDENTIAL_NAME = re.compile(r"token|passw|passphrase|secret|credential|api-?key")
_CREDENTIAL = re.compile(
    r"""(?<!ssh)://[^\s/@]+@                       # a user, or a token, in an address
      | ://[^\s/@]+:[^\s/@]+@
      | (token|passw(or)?d|passphrase|secret|(api|access)[_-]?key)["']?[=:]\s*["']?[^\s"'$]
      | \s--?[\w-]*(token|passw(or)?d|passphrase|secret|api-?key)\s+["']?[^\s"'$-]
      | \b(bearer|authorization:\s*\w+)\s+[^\s"'$]
      | \bpass:[^\s$] | \bopenssl\b.*\s-k\s | \bcurl\b.*\s(-u|--user)\s
      | \b(gh[pousr]_|github_pat_|glpat-|xox[abp]-)\w
    """,
    re.IGNORECASE | re.VERBOSE,
)
_RANDOM_WORD = re.compile(r"(?<![\w/.-])(?=[a-zA-Z]*\d)[a-zA-Z\d]{32,}")
_SSH_ADDRESS = re.compile(r"(git\+)?ssh://|[\w.@-]+:(?!//)")


@lru_cache(maxsize=1024)
def is_shared(setting: Setting) -> bool:
    """Whether a setting is of a kind that is shared. It may still hold a credential."""
    if setting.section == "url" and setting.value.startswith("http"):
        # The owner's SSH key stays outside, so a connection's token has to go over HTTPS.
        return not _SSH_ADDRESS.match(setting.subsection)
    if setting.section in _SHARED_SECTIONS:
        return not any(fnmatchcase(setting.key, pattern) for pattern in _WITHHELD_KEYS)
    return any(fnmatchcase(setting.key, pattern) for pattern in _SHARED_KEYS)


@lru_cache(maxsize=1024)
def holds_credential(setting: Setting) -> bool:
    if setting.section in ("user", "author", "committer"):
        return False  # an address, or a key's id, can look as random as a token
    if setting.section != "alias" and _CREDENTIAL_NAME.search(setting.name):
        return True
    return any(
        _CREDENTIAL.search(text) or _RANDOM_WORD.search(text)
        for text in (setting.subsection, setting.value)
    )
