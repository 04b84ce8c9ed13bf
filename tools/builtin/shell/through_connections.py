"""Which commands a connection serves, and what each of their parts risks through it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from tools.classifier.reading import Invocation, Nature, Part
from tools.core import hosts
from tools.core.errors import Refused
from tools.core.risk import Risk
from tools.core.text import shorten
from tools.secrets.connections import Connection

_FILTERS = frozenset(
    {"grep", "egrep", "head", "tail", "sort", "uniq", "wc", "cut", "tr", "column", "cat", "nl"}
    | {"tac", "rev", "paste", "jq", "yq", "sed", "awk", "cd", "echo", "printf", "true", "sleep"}
)
_READS_VARIABLES = re.compile(
    r"(?<![.\w])(str)?env\w*\b|\bload\w*\(|\bgetline\b|\bARGV\b", re.IGNORECASE
)
_SHELL_OPTIONS = re.compile(r"set( -[eu]+| -[eu]*o (pipefail|errexit|nounset))+")
_FRAMEWORKS = frozenset(
    {"manage.py", "django-admin", "django", "alembic", "aerich", "yoyo", "flask", "rails", "rake"}
    | {"artisan", "console", "mix", "prisma", "knex", "sequelize", "sequelize-cli", "typeorm"}
    | {"drizzle-kit", "diesel", "sqlx", "dbmate", "goose", "flyway", "liquibase"}
)
# Even a read by these programs starts providers and data sources that the workspace names.
_STARTS_PLUGINS = frozenset({"terraform", "tofu", "terragrunt", "cdktf", "helmfile", "pulumi"})
_NAMES_HOST = (
    "--server",
    "--host",
    "--hostname",
    "--endpoint-url",
    "--proxy",
    "--kube-apiserver",
    "--registry",
)
_SHORT_FOR_HOST = {
    "kubectl": "-s",
    "oc": "-s",
    "curl": "-x",
    "psql": "-h",
    "pg_dump": "-h",
    "mysql": "-h",
    "redis-cli": "-h",
    "docker": "-H",
}
_OTHER_SETTINGS = (
    "--kubeconfig",
    "--insecure-skip-tls-verify",
    "--certificate-authority",
    "--kube-insecure-skip-tls-verify",
    "--kube-ca-file",
    "--no-verify-ssl",
    "--ca-bundle",
)
# With these options, only a file or the server knows which object is read, and it may be a secret.
# Git's `-c` can send a request elsewhere.
_HIDES_ITS_OBJECT = {
    "kubectl": ("--raw", "-f", "--filename", "-k", "--kustomize"),
    "git": ("-c",),
}
_ADDRESS = re.compile(r"(?:--?[\w-]+=)?[a-z+]+://|[\w.-]+@[\w.-]+:", re.IGNORECASE)
_IN_CONNINFO = re.compile(r"(?:^|[\s?&=])(?:host|hostaddr|service)\s*=\s*'?([^\s&']+)")


def through(connection: Connection, parts: Sequence[Part]) -> list[Part]:
    """The parts, with the risks that they have through the connection.

    Raises Refused if the connection does not serve one of them.
    """
    return [_served(connection, part) for part in parts]


def serves(connection: Connection, parts: Sequence[Part]) -> bool:
    try:
        through(connection, parts)
    except Refused:
        return False
    return not all(map(is_plain, parts))


def is_plain(part: Part) -> bool:
    """A filter, a `cd` or a redirection, which can do nothing with a connection's credentials."""
    if part.words[:1] in ((">",), ("<",)) or not part.line:
        return True
    if _SHELL_OPTIONS.fullmatch(" ".join(part.words)):
        return True
    program = part.words[0] if part.words else ""
    if program == "printf" and any(word.startswith("-v") for word in part.words[1:2]):
        return False  # it sets a variable, which may be one of the connection's
    scripted = program in ("jq", "yq", "awk") and any(map(_READS_VARIABLES.search, part.words))
    known = part.nature is Nature.READ and part.risk is Risk.SAFE and part.is_known
    return program in _FILTERS and known and not scripted


def runs_project_code(part: Part) -> bool:
    return part.nature is Nature.TEST or any(i.words[0] in _FRAMEWORKS for i in part.invocations)


def _served(connection: Connection, part: Part) -> Part:
    name = connection.name
    program = _program(part)
    if is_plain(part):
        return part
    if connection.development and (runs_project_code(part) or part.starts_tests):
        other_code = f"runs tests and other code with the connection {name}"
        return _if_known(part) if runs_project_code(part) else _asks(part, other_code)
    if runs_project_code(part) and any(i.words[0] in connection.programs for i in part.invocations):
        return _asks(part, f"runs the project's own code with the connection {name}")
    if program not in connection.programs:
        for_development = ["tests, framework commands"] if connection.development else []
        served = [*connection.programs, *for_development]
        raise Refused(
            f"connections: {name} serves only {', '.join(served) or 'http_request'} and plain "
            f"filters such as grep. It does not serve `{shorten(part.text, 100)}`. "
            "Run that in a call of its own."
        )
    own = [each for each in part.invocations if each.words[0] == program.rpartition("/")[2]]
    known = [*connection.hosts, connection.variables.get("PGHOST", "").lower()]
    for host in hosts_named(part, own):
        if not any(hosts.matches(allowed, host) for allowed in known):
            return _asks(part, f"names {host}, which is not a host of the connection {name}")
    options = {option for each in own for option in each.options}
    if other := options.intersection(_OTHER_SETTINGS):
        return _asks(part, f"changes where the connection {name} leads, with {min(other)}")
    verbs = {each.words[1] for each in own if len(each.words) > 1}
    if program in _STARTS_PLUGINS and not verbs <= {"fmt", "version"}:
        reason = f"starts the workspace's providers, with the connection {name}"
        return (
            replace(part, risk=Risk.EXTERNAL, reason=reason) if part.risk < Risk.EXTERNAL else part
        )
    reads = part.nature is Nature.READ and part.risk is Risk.EXTERNAL and part.is_known
    if reads and (verbs == {"logs"} or options.isdisjoint(_HIDES_ITS_OBJECT.get(program, ()))):
        return replace(part, risk=Risk.SAFE, reason=f"only reads, through the connection {name}")
    return _if_known(part)


def _if_known(part: Part) -> Part:
    """A word that is known only when the command runs may turn out to be any option."""
    if part.is_known or part.risk is not Risk.SAFE:
        return part
    reason = "has arguments that are known only when it runs"
    return replace(part, nature=Nature.CODE, risk=Risk.WRITE, reason=reason)


def _asks(part: Part, reason: str) -> Part:
    if part.risk.always_asks:
        reason = f"{part.reason}, and {reason}"
    return replace(part, risk=Risk.SECRET, reason=reason)


def _program(part: Part) -> str:
    """The program's name as it is written, after any `timeout N`.

    So neither `./kubectl` nor `KUBECONFIG=x kubectl` counts as kubectl.
    """
    timed = len(part.words) > 2 and part.words[0] == "timeout" and part.words[1][:1].isdigit()
    words = part.words[2:] if timed else part.words
    return words[0] if words else ""


def hosts_named(part: Part, invocations: Sequence[Invocation]) -> Iterator[str]:
    """The hosts in words that are surely addresses. A link in a commit message is not one."""
    words = {*part.words, *(word for each in invocations for word in each.words if word)}
    yield from hosts.hosts_in(word for word in words if _ADDRESS.match(word))
    for each in invocations:
        naming = (*_NAMES_HOST, _SHORT_FOR_HOST.get(each.words[0] or ""))
        for name, _, value in (option.partition("=") for option in each.options):
            if value and name in naming:
                yield from hosts.hosts_in([value]) or [value.lower()]
        if each.words[0] in ("psql", "pg_dump"):
            given = [o for o in each.options if o.startswith(("-d=", "--dbname="))]
            yield from _IN_CONNINFO.findall(" ".join([*given, *filter(None, each.words)]))
