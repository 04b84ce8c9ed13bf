"""The risk of a piece of SQL, from its syntax tree."""

import logging
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import pairwise
from typing import TYPE_CHECKING

from tools.risk import Finding, Risk

if TYPE_CHECKING:
    from sqlglot import exp
    from sqlglot.tokenizer_core import Token

# sqlglot warns of every statement that it keeps as an opaque command, which we expect.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_READS = Finding(Risk.SAFE, "only reads data")
_WRITES = Finding(Risk.WRITE, "changes data")
_UNREAD = Finding(Risk.WRITE, "runs SQL that we cannot read")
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


def classify_sql(query: str, dialect: str) -> Finding:
    """The riskiest statement in `query`. `dialect` is one of sqlglot's, such as "postgres"."""
    return _riskiest(_findings(query, dialect, 0))


def only_reads(query: str, dialect: str) -> bool:
    return all(f.risk is Risk.SAFE or f is _CREDENTIALS for f in _findings(query, dialect, 0))


def _riskiest(findings: Iterable[Finding]) -> Finding:
    return max(findings, key=lambda finding: finding.risk, default=_READS)


@lru_cache(maxsize=64)
def _findings(query: str, dialect: str, nesting: int) -> tuple[Finding, ...]:
    import sqlglot  # slow to import, and most commands hold no SQL

    try:
        tokens = sqlglot.tokenize(query, dialect)
    except sqlglot.errors.SqlglotError:
        return (_by_keywords(query.replace(";", " ; ").upper().split()),)
    return tuple(_statement(part, query, dialect, nesting) for part in split(tokens))


def split(tokens: "list[Token]") -> "Iterator[list[Token]]":
    statement: list[Token] = []
    for token in tokens:
        if token.token_type.name != "SEMICOLON":
            statement.append(token)
        elif statement:
            yield statement
            statement = []
    if statement:
        yield statement


def _statement(tokens: "list[Token]", query: str, dialect: str, nesting: int) -> Finding:
    import sqlglot

    words = ["'" if "STRING" in t.token_type.name else t.text.upper() for t in tokens]
    if words[0] in ("EXPLAIN", "DO"):
        return _enclosing(tokens, dialect, nesting, query)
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
    try:
        [tree] = sqlglot.Dialect.get_or_raise(dialect).parser().parse(tokens, query)
    except Exception:  # on malformed input the parser raises more than its own errors
        return _by_keywords(words)
    if tree is None or tree.key == "command":
        return _by_keywords(query[tokens[0].start : tokens[-1].end + 1].upper().split() + words)
    findings = [_READS if words[0] in _QUERIES else _WRITES, *filter(None, map(_node, tree.walk()))]
    if _CREDENTIALS in findings and set(findings) - {_READS, _CREDENTIALS}:
        return Finding(Risk.SECRET, "reads the database's own passwords, and changes data")
    return _riskiest(findings)


def _enclosing(tokens: "list[Token]", dialect: str, nesting: int, query: str) -> Finding:
    """EXPLAIN runs its statement only with ANALYZE. DO runs a body that is given as a string."""
    if nesting >= _MAX_NESTING:
        return _UNREAD
    opaque = len(tokens) == 2  # the tokenizer keeps the rest of some statements as one string
    rest = tokens[1].text if opaque else query[tokens[0].end + 1 : tokens[-1].end + 1]
    words = rest.replace("(", " ( ").replace(")", " ) ").replace(",", " , ").split()
    upper = [word.upper() for word in words]
    if tokens[0].text.upper() == "DO":
        return _by_keywords(rest.replace(";", " ; ").replace("$", " ").upper().split())
    start = next((at for at, word in enumerate(upper) if word in _STATEMENTS), len(words))
    if not {"ANALYZE", "ANALYSE"} & set(upper[:start]):
        return Finding(Risk.SAFE, "only plans a statement")
    if start == len(words):
        return _UNREAD
    return _riskiest(_findings(rest[rest.index(words[start]) :], dialect, nesting + 1))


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


def _by_keywords(words: list[str]) -> Finding:
    """For SQL that does not parse, which is never safe."""
    for statement in " ".join(words).split(";"):
        present = set(statement.split())
        if "DROP" in present:
            return _DROPS
        if "TRUNCATE" in present:
            return _EMPTIES
        if "WHERE" not in present and {"DELETE", "FROM"} <= present:
            return _DELETES_ALL
        if "WHERE" not in present and {"UPDATE", "SET"} <= present:
            return _UPDATES_ALL
    return _UNREAD
