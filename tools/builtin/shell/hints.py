"""What a failed command may have lacked: the network, a connection or a file that was hidden.

A hint is given only if the failure shows a sign of that cause. A model follows any hint, and a
wrong one costs a turn and a needless card.
"""

import re
from collections.abc import Sequence
from pathlib import Path

from tools.builtin.shell import private_files, through_connections
from tools.builtin.shell.command import Command
from tools.classifier.reading import Nature
from tools.context import Context
from tools.core.text import some
from tools.launch.private_folders import PrivateFolders
from tools.launch.running import Ended
from tools.secrets import git_signing
from tools.secrets.connections import Connection
from tools.secrets.secret_files import values_in

_NO_NETWORK = re.compile(
    r"network (is )?(unreachable|error|request|connect)|no route to host|name resolution"
    r"|name or service not known|getaddrinfo|gaierror|no such host|dns (error|lookup)|dial tcp"
    r"|(could ?n.t|cannot|can't|unable to|failed to) (\w+ )?(resolve (host|address|')|connect|fetch"
    r"|download|establish|reach|translate host)|connect(ion)? ?(refused|error|failed|timed out)"
    r"|connection to .{0,200} (refused|failed)|unknown ?host|fetch failed|urlopen error"
    r"|error sending request|could not transfer artifact|\boffline\b|internet connection"
    r"|\bE(AI_AGAIN|NOTFOUND|NETUNREACH|HOSTUNREACH|CONNREFUSED)\b",
    re.IGNORECASE,
)
_NO_CREDENTIALS = re.compile(
    r"credential|authenticat|unauthori[sz]ed|forbidden|access denied|password|publickey"
    r"|not logged in|\blog ?in (first|to|with|required)|auth login|\b(api|secret|access)[ _-]?key"
    r"|(missing|invalid|no) token|environment variable|env var|unbound variable|not set\b"
    r"|improperly ?configured|no configuration|(error|status|http)\W+40[13]\b",
    re.IGNORECASE,
)
_NO_FILE = re.compile(r"/tmp\b|no such file|not found|not exist|can.?t open|ENOENT", re.IGNORECASE)
_SILENT_NETWORK_FAILURES = (4, 6, 7)  # the exit codes of `wget -q` and `curl -s`


def at_the_network(command: Command, ended: Ended) -> str:
    """For a command that ran offline."""
    is_silent = not ended.output.strip() and ended.exit_code in _SILENT_NETWORK_FAILURES
    if _only_reads_files(command) or not (is_silent or _NO_NETWORK.search(ended.output)):
        return ""
    return "[It ran offline; if it needs the network, call it again with network: true.]"


def at_secret_files(
    command: Command, context: Context, ended: Ended, masked: Sequence[Path]
) -> str:
    """For a command from which these secret files were masked."""
    if _only_reads_files(command):
        return ""
    names = [name for path in masked for name in (path.name, *values_in(path).values())]
    runs_code = any(part.nature is Nature.CODE for part in command.reading.parts)
    is_unexplained = runs_code and not ended.output.strip()
    fits = is_unexplained or _NO_CREDENTIALS.search(ended.output) or _mentions(ended.output, names)
    return on_masked_files(context, masked) if masked and fits else ""


def on_masked_files(context: Context, masked: Sequence[Path]) -> str:
    names = [context.workspace_paths.locate(str(path)).name for path in masked]
    return (
        f"[These secret files looked empty to it: {some(names)}; "
        f'if it needs one, add secrets: ["{names[0]}"].]'
    )


def at_a_connection(command: Command, context: Context, ended: Ended) -> str:
    """For a command that failed without the connection which would have served it."""
    if git_signing.failed_to_sign(ended.output):
        return _signing_hint(command, context)
    for each in () if command.connections else context.keyring.connections.values():
        serves = through_connections.serves(each, command.reading.parts)
        if serves and _lacked(each, command, ended):
            return f'[If it needs a connection, add connections: ["{each.name}"].]'
    return ""


def at_private_files(command: Command, context: Context, ended: Ended) -> str:
    """For a command from which the unapproved files in /tmp were hidden."""
    if ended.output.strip() and not _NO_FILE.search(ended.output):
        return ""
    folders = PrivateFolders(context.scratch)
    named = set(private_files.named_by(command, context))
    hidden = [
        str(folders.seen_at(name))
        for name in folders.unapproved()
        if name.startswith("tmp/") and name not in named
    ]
    if not hidden:
        return ""
    return (
        f"[It did not see {some(hidden, 3)}, which earlier calls wrote with no approval. "
        "If it needs such a file, name it in the command.]"
    )


def _lacked(connection: Connection, command: Command, ended: Ended) -> bool:
    """A client such as kubectl can do nothing without its connection. Git and tests mostly can."""
    if command.reading.network and not (command.runs_git or command.runs_project_code):
        return True
    has_a_sign = _NO_NETWORK.search(ended.output) or _NO_CREDENTIALS.search(ended.output)
    is_local_git = command.runs_git and not command.reading.network
    return not is_local_git and bool(has_a_sign or _mentions(ended.output, [*connection.variables]))


def _only_reads_files(command: Command) -> bool:
    """What `cat` or `grep` prints is a file's text, and tells nothing of why the command failed."""
    return all(map(through_connections.is_plain, command.reading.parts))


def _mentions(output: str, names: Sequence[str]) -> bool:
    return not set(re.findall(r"[\w.-]*\w", output)).isdisjoint(names)


def _signing_hint(command: Command, context: Context) -> str:
    settings = git_signing.settings_for(git_signing.repositories(context.root)[0])
    if git_signing.lends_key(command.connections, settings):
        return ""  # git's own message says what is wrong with the key
    problem = "Git could not sign, because the sandbox has no signing key."
    for connection in context.keyring.connections.values():
        if "git" in connection.programs and git_signing.lends_key([connection], settings):
            return f'[{problem} To sign, add connections: ["{connection.name}"].]'
    return f"[{problem} To sign, ask an admin to define a signing connection that lends the key.]"
