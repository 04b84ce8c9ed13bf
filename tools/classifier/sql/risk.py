"""The risk of a piece of SQL, from its syntax tree."""

import re
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import TYPE_CHECKING

from tools.classifier.sql.parsing import Parser, split
from tools.core.allowance import Allowance, TooComplex
from tools.core.isolation import isolated
from tools.core.risk import Finding, Risk

if TYPE_CHECKING:
    from sqlglot import exp
    from sqlglot.tokenizer_core import Token

_READS = Finding(Risk.SAFE, "only reads data")
_WRITES = Finding(Risk.WRITE, "changes data")
_UNREAD = Finding(Risk.WRITE, "runs SQL that we cannot read")
_TOO_COMPLEX = Finding(Risk.WRITE, "runs SQL that we cannot read, as it is too complex")
_DROPS = Finding(Risk.DESTRUCTIVE, "drops data")
_EMPTIES = Finding(Risk.DESTRUCTIVE, "empties tables")
_DELETES_ALL = Finding(Risk.DESTRUCTIVE, "deletes every row")
_UPDATES_ALL = Finding(Risk.DESTRUCTIVE, "overwrites every row")
_REACHES_OUT = Finding(Risk.WRITE, "calls a function that changes things or opens files")
_OPENS_FILES = Finding(Risk.SECRET, "opens files on the database's own machine")
_RUNS_PROGRAM = Finding(Risk.DESTRUCTIVE, "runs a program on the database's own machine")
_CREDENTIALS = Finding(Risk.SECRET, "reads the database's own passwords")

_PASSWORD_TABLES = frozenset(
    {"pg_shadow", "pg_authid", "pg_user_mapping", "pg_user_mappings", "pg_subscription"}
)
_MAX_NESTING = 4
_STEPS_IN_THIS_PROCESS = 5_000  # a few milliseconds, and enough for an ordinary query
_SECONDS_IN_A_CHILD = 30  # only for work that no step accounts for
_WORD = re.compile(r"\w+|[();]")
_HARMLESS_STATEMENTS = frozenset(
    {"SHOW", "DESCRIBE", "DESC", "USE", "BEGIN", "START", "COMMIT", "ROLLBACK", "END", "TABLE"}
)
_NOT_HARMLESS = frozenset({"DELETE", "UPDATE", "DROP", "TRUNCATE", "WRITE", "PREPARED"})
_QUERIES = frozenset({"SELECT", "WITH", "VALUES", "FROM", "("})
_STATEMENTS = _QUERIES - {"(", "FROM"} | {"INSERT", "UPDATE", "DELETE", "MERGE", "CREATE"}
_ACTIVE_FUNCTIONS = (
    *("nextval", "setval", "set_config", "pg_terminate", "pg_cancel", "pg_reload"),
    *("pg_drop", "pg_create", "pg_stat_reset", "lo_", "dblink", "load_", "readfile"),
    *("writefile", "edit", "sys_exec", "pg_advisory", "pg_notify", "pg_promote", "pg_switch"),
    *("pg_logical", "pg_replication", "pg_rotate", "query_to_xml", "pg_wal_replay"),
)
_FILE_FUNCTIONS = ("pg_read", "pg_ls", "pg_file", "lo_import", "lo_export")
# With an argument these still only read; any other pragma with an argument assigns.
_QUERY_PRAGMAS = ("table_", "index_", "foreign_key_", "integrity_check", "quick_check")
_ACTIVE_PRAGMAS = ("optimize", "wal_checkpoint", "incremental_vacuum")


@dataclass(frozen=True)
class SqlReading:
    """What the statements of a query do."""

    findings: tuple[Finding, ...]

    @property
    def riskiest(self) -> Finding:
        return _riskiest(self.findings)

    @property
    def only_reads(self) -> bool:
        return all(each.risk is Risk.SAFE or each == _CREDENTIALS for each in self.findings)

    @property
    def too_complex(self) -> bool:
        """Whether parsing a statement was given up, so that only its keywords were judged."""
        return _TOO_COMPLEX in self.findings


def read_sql(query: str, dialect: str, allowance: Allowance) -> SqlReading:
    """`dialect` is one of sqlglot's, such as "postgres".

    Parsing holds the interpreter lock, which slows every other run of a worker. So only the first
    few steps of an allowance are spent in this process, and a query that needs more is read afresh
    in a child process. The result and the steps that it costs are the same in both places.
    """
    steps_here = min(allowance.left, _STEPS_IN_THIS_PROCESS - allowance.spent)
    if len(query) <= steps_here:
        reading, spent = _read(query, dialect, steps_here)
        if spent <= steps_here or steps_here == allowance.left:
            allowance.try_to_spend(spent)
            return reading
    try:
        read = partial(_read, query, dialect, allowance.left)
        reading, spent = isolated(read, _SECONDS_IN_A_CHILD, allowance.checkpoint)
    except TooComplex:  # the child process ran out of time or memory
        reading, spent = _read(query, dialect, 0)[0], max(allowance.left, 0)
    allowance.try_to_spend(spent)
    return reading


def _read(query: str, dialect: str, steps: int) -> tuple[SqlReading, int]:
    """Also gives the steps that were asked for, which exceed `steps` if those ran out."""
    allowance = Allowance(steps)
    findings = _findings(query, Parser(dialect, allowance), 0)
    # How deeply a statement can nest depends on what is left of Python's stack. A new thread has
    # all of it, so the same text is judged the same whoever asks.
    with ThreadPoolExecutor(1) as thread:
        reading = SqlReading(thread.submit(lambda: tuple(findings)).result())
    return reading, allowance.spent


def _riskiest(findings: Iterable[Finding]) -> Finding:
    return max(findings, key=lambda finding: finding.risk, default=_READS)


def _findings(query: str, parser: Parser, nesting: int) -> Iterator[Finding]:
    tokens = parser.tokens(query)
    if tokens is None:
        yield _by_keywords(_words_in(query))
        return
    for statement in split(tokens):
        if statement[0].text.upper() in ("EXPLAIN", "DO"):
            yield from _enclosing(statement, query, parser, nesting)
            continue
        try:
            yield _statement(statement, query, parser)
        except (TooComplex, RecursionError):
            yield _TOO_COMPLEX
            yield _by_keywords(_words_of(statement))


def _statement(tokens: "list[Token]", query: str, parser: Parser) -> Finding:
    words = ["'" if "STRING" in t.token_type.name else t.text.upper() for t in tokens]
    if words[0] == "PRAGMA":
        return _pragma([token.text.lower() for token in tokens[1:]])
    if words[0] == "COPY" and {("TO", "PROGRAM"), ("FROM", "PROGRAM")} & set(pairwise(words)):
        return _RUNS_PROGRAM
    if words[0] == "COPY" and {("TO", "'"), ("FROM", "'")} & set(pairwise(words)):
        return _OPENS_FILES
    if words[0] == "TABLE" and _PASSWORD_TABLES & {word.lower() for word in words}:
        return _CREDENTIALS
    if words[0] in _HARMLESS_STATEMENTS and not _NOT_HARMLESS & set(words):
        return _READS
    tree = parser.tree(tokens, query)
    if tree is None:
        return _by_keywords(_words_of(tokens))
    if tree.key == "command":  # sqlglot has not looked inside, where strings may hold statements
        written = _words_in(query[tokens[0].start : tokens[-1].end + 1])
        return _by_keywords([*written, ";", *_words_of(tokens)])
    findings = [_READS if words[0] in _QUERIES else _WRITES, *filter(None, map(_node, tree.walk()))]
    if _CREDENTIALS in findings and set(findings) - {_READS, _CREDENTIALS}:
        return Finding(Risk.SECRET, "reads the database's own passwords, and changes data")
    return _riskiest(findings)


def _enclosing(
    tokens: "list[Token]", query: str, parser: Parser, nesting: int
) -> Iterable[Finding]:
    """EXPLAIN runs its statement only with ANALYZE. DO runs a body that is given as a string."""
    opaque = len(tokens) == 2  # the tokenizer keeps the rest of some statements as one string
    rest = tokens[1].text if opaque else query[tokens[0].end + 1 : tokens[-1].end + 1]
    if tokens[0].text.upper() == "DO" or nesting >= _MAX_NESTING:
        return [_by_keywords(_words_in(rest))]
    words = rest.replace("(", " ( ").replace(")", " ) ").replace(",", " , ").split()
    upper = [word.upper() for word in words]
    start = next((at for at, word in enumerate(upper) if word in _STATEMENTS), len(words))
    if not {"ANALYZE", "ANALYSE"} & set(upper[:start]):
        return [Finding(Risk.SAFE, "only plans a statement")]
    if start == len(words):
        return [_UNREAD]
    return _findings(rest[rest.index(words[start]) :], parser, nesting + 1)


def _pragma(words: list[str]) -> Finding:
    name, *arguments = (words[2:] if words[1:2] == ["."] else words) or [""]
    if name in _ACTIVE_PRAGMAS or (arguments and not name.startswith(_QUERY_PRAGMAS)):
        return Finding(Risk.WRITE, "changes a setting of the database")
    return _READS


def _node(node: "exp.Expr") -> Finding | None:
    if node.key in ("drop", "droppartition"):
        return _WRITES if node.args.get("kind") in ("INDEX", "CONSTRAINT") else _DROPS
    if node.key == "truncatetable":
        return _EMPTIES
    if node.key in ("delete", "update") and not _is_qualified(node):
        return _DELETES_ALL if node.key == "delete" else _UPDATES_ALL
    if node.key == "create" and node.args.get("replace") and node.args.get("kind") == "TABLE":
        return _DROPS
    if node.key in ("insert", "update", "delete", "merge", "into", "create"):
        return _WRITES
    if node.key == "table" and node.name.lower() in _PASSWORD_TABLES:
        return _CREDENTIALS
    if node.key == "lock":
        return Finding(Risk.WRITE, "locks rows")
    if node.key == "anonymous" and node.name.lower().startswith(_FILE_FUNCTIONS):
        return _OPENS_FILES
    if node.key == "anonymous" and node.name.lower().startswith(_ACTIVE_FUNCTIONS):
        return _REACHES_OUT
    return None


def _is_qualified(change: "exp.Expr") -> bool:
    """Whether something picks the rows. `WHERE 1 = 1` does not."""
    if change.parent is not None and change.parent.key == "when":  # a branch of MERGE
        return True
    where = change.args.get("where")
    return where is not None and _picks(where.this)


def _picks(condition: "exp.Expr") -> bool:
    """Nor do `id = id` and `id = 5 OR true`."""
    condition = condition.unnest()
    if condition.key in ("and", "or"):
        sides = (_picks(condition.this), _picks(condition.expression))
        return any(sides) if condition.key == "and" else all(sides)
    if condition.key in ("eq", "gte", "lte") and condition.this == condition.expression:
        return False
    if condition.key == "exists":  # with no condition of its own, it is the same for every row
        return _is_qualified(condition.this)
    return any(node.key == "column" for node in condition.walk())


def _words_in(text: str) -> list[str]:
    """The words, brackets and semicolons of a text, also those within its strings."""
    return _WORD.findall(text.upper())


def _words_of(tokens: "list[Token]") -> list[str]:
    """The same without strings and comments. A quoted name never counts as a keyword."""
    words = []
    for token in tokens:
        if token.token_type.name == "IDENTIFIER":
            words.append(f'"{token.text.upper()}"')
        elif "STRING" not in token.token_type.name:
            words += token.text.upper().split()
    return words


def _by_keywords(words: list[str]) -> Finding:
    """For SQL that was not parsed, which is never safe."""
    names = [word.strip('"').lower() for word in words]
    if _PASSWORD_TABLES.intersection(names):
        return Finding(
            Risk.SECRET, "names the database's own passwords, in SQL that we cannot read"
        )
    if any(after == "(" and name.startswith(_FILE_FUNCTIONS) for name, after in pairwise(names)):
        return _OPENS_FILES
    if "DROP" in words or ("REPLACE", "TABLE") in pairwise(words):
        return _DROPS
    if "TRUNCATE" in words:
        return _EMPTIES
    for present in _clauses(words):
        if "WHERE" not in present and {"DELETE", "FROM"} <= present:
            return _DELETES_ALL
        if "WHERE" not in present and {"UPDATE", "SET"} <= present:
            return _UPDATES_ALL
    return _UNREAD


def _clauses(words: list[str]) -> Iterator[set[str]]:
    """The words of each statement and of each bracket apart: a WHERE limits only its own."""
    unclosed: list[set[str]] = [set()]
    for word in words:
        if word == ";":
            yield from unclosed
            unclosed = [set()]
        elif word == "(":
            unclosed.append(set())
        elif word == ")" and len(unclosed) > 1:
            yield unclosed.pop()
        else:
            unclosed[-1].add(word)
    yield from unclosed
