"""Which git settings make git run a program, or load settings that could."""

from fnmatch import fnmatchcase

# The value names a program, a folder of hooks or a file of further settings.
_PROGRAM_KEYS = (
    *("core.hookspath", "core.sshcommand", "core.gitproxy", "core.askpass", "core.editor"),
    *("core.pager", "core.alternaterefscommand", "sequence.editor", "init.templatedir"),
    *("include.path", "includeif.*.path", "hook.*.command", "interactive.difffilter"),
    *("diff.external", "diff.*.command", "diff.*.textconv", "merge.*.driver"),
    *("filter.*.clean", "filter.*.smudge", "filter.*.process", "tar.*.command"),
    *("difftool.*.cmd", "difftool.*.path", "mergetool.*.cmd", "mergetool.*.path", "guitool.*.cmd"),
    *("browser.*.cmd", "browser.*.path", "man.*.cmd", "man.*.path", "web.browser"),
    *("credential.helper", "credential.*.helper", "gpg.program", "gpg.*.program"),
    *("gpg.ssh.defaultkeycommand", "remote.*.uploadpack", "remote.*.receivepack", "remote.*.vcs"),
    *("uploadpack.packobjectshook", "gc.recentobjectshook", "trailer.*.cmd", "trailer.*.command"),
    *("sendemail.*cmd", "sendemail.*smtpserver", "imap.tunnel", "instaweb.httpd"),
    *("lfs.customtransfer.*.path", "lfs.extension.*.clean", "lfs.extension.*.smudge"),
)
# The value is either a boolean or a program.
_SWITCH_OR_PROGRAM_KEYS = ("core.fsmonitor", "pager.*")
_BOOLEANS = frozenset({"true", "false", "yes", "no", "on", "off", "1", "0"})
# The usual ways of turning a pager, an editor or hooks off.
_INERT_VALUES = frozenset({"", "cat", "true", "false", ":", "/dev/null"})
# An alias without "!" expands to git's own arguments, and these of them take a command.
_ALIAS_ESCAPES = (
    *("-c", "--config*", "--exec*", "-x*", "-O*", "--open-files*", "--ext*", "--*-pack*"),
    *("--*-filter", "--template*", "config", "foreach", "run"),
)


def runs_program(key: str, value: str) -> bool:
    """Whether setting `key` (such as "core.hooksPath") to `value` lets git run other code."""
    key, value = key.lower(), value.strip()
    if key.startswith("alias."):
        words = (word.strip("'\"") for word in value.split())
        return any(word.startswith("!") or _matches(word, _ALIAS_ESCAPES) for word in words)
    if _matches(key, ("submodule.*.update",)):
        return value.startswith("!")
    if key in ("protocol.allow", "protocol.ext.allow"):
        return value.lower() != "never"
    if _matches(key, ("remote.*.url", "remote.*.pushurl", "submodule.*.url")):
        return value.startswith("ext::")
    if key.startswith("url.ext::"):
        return True
    if _matches(key, _SWITCH_OR_PROGRAM_KEYS):
        return value.lower() not in _BOOLEANS and value not in _INERT_VALUES
    if key.endswith(("path", "dir", "helper")):  # here "cat" would name a file, not a no-op
        return _matches(key, _PROGRAM_KEYS) and value not in ("", "/dev/null")
    return _matches(key, _PROGRAM_KEYS) and value not in _INERT_VALUES


def _matches(text: str, patterns: tuple[str, ...]) -> bool:
    return any(fnmatchcase(text, pattern) for pattern in patterns)
