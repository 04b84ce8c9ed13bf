"""The risk of a piece of SQL, from its syntax tree."""

import logging
from collections.abc import Iterator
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

_MAX_NESTING = 4
_HARMLESS_STATEMENTS = frozenset(
    {"SHOW", "DESCRIBE", "DESC", "USE", "BEGIN", "START", "COMMIT", "ROLLBACK", "END", "TABLE"}
)
_QUERIES = frozenset({"SELECT", "WITH", "VALUES", "FROM", "("})
_STATEMENTS = _QUERIES - {"(", "FROM"} | {"INSERT", "UPDATE", "DELETE", "MERGE", "CREATE"}
_ACTIVE_FUNCTIONS = (
    *("nextval", "setval", "set_config", "pg_terminate", "pg_cancel", "pg_reload", "pg_read"),
    *("pg_drop", "pg_create", "pg_ls", "pg_stat_reset", "lo_", "dblink", "load_", "readfile"),
    *("writefile", "edit", "sys_exec"),
)
# With an argument these still only read; any other pragma with an argument assigns.
_QUERY_PRAGMAS = ("table_", "index_", "foreign_key_", "integrity_check", "quick_check")
_ACTIVE_PRAGMAS = ("optimize", "wal_checkpoint", "incremental_vacuum")


def classify_sql(query: str, dialect: str) -> Finding:
    """The riskiest statement in `query`. `dialect` is one of sqlglot's, such as "postgres"."""
    return _classify(query, dialect, 0)


def _classify(query: str, dialect: str, nesting: int) -> Finding:
    import sqlglot  # slow to import, and most commands hold no SQL

    try:
        tokens = sqlglot.tokenize(query, dialect)
    except sqlglot.errors.SqlglotError:
        return _by_keywords(query.replace(";", " ; ").upper().split())
    findings = (_statement(part, query, dialect, nesting) for part in _split(tokens))
    return max(findings, key=lambda finding: finding.risk, default=_READS)


def _split(tokens: "list[Token]") -> "Iterator[list[Token]]":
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
    if words[0] in _HARMLESS_STATEMENTS and not {"DELETE", "UPDATE", "DROP", "TRUNCATE"} & {*words}:
        return _READS
    try:
        [tree] = sqlglot.Dialect.get_or_raise(dialect).parser().parse(tokens, query)
    except Exception:  # on malformed input the parser raises more than its own errors
        return _by_keywords(words)
    if tree is None or tree.key == "command":
        return _by_keywords(query[tokens[0].start : tokens[-1].end + 1].upper().split() + words)
    findings = [_READS if words[0] in _QUERIES else _WRITES, *filter(None, map(_node, tree.walk()))]
    return max(findings, key=lambda finding: finding.risk)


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
    return _classify(rest[rest.index(words[start]) :], dialect, nesting + 1)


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
    if node.key == "anonymous" and node.name.lower().startswith(_ACTIVE_FUNCTIONS):
        return _REACHES_OUT
    return None


def _is_qualified(change: "exp.Expr") -> bool:
    """Whether something picks the rows. `WHERE 1 = 1` does not."""
    if change.parent is not None and change.parent.key == "when":  # a branch of MERGE
        return True
    where = change.args.get("where")
    return where is not None and any(node.key == "column" for node in where.walk())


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
