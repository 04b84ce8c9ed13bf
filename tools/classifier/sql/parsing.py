"""sqlglot's tokens and syntax trees, within an allowance.

Its parser backtracks, so that a short statement can take hours: each join that has no ON doubles
the time. It is imported only when needed, since that is slow and most commands hold no SQL.
"""

import logging
from collections.abc import Iterator
from typing import TYPE_CHECKING

from tools.core.allowance import Allowance, Checkpoint, TooComplex, never_stop
from tools.core.errors import Interrupted

if TYPE_CHECKING:
    from sqlglot import exp
    from sqlglot.tokenizer_core import Token

# sqlglot warns of every statement that it keeps as an opaque command, which we expect.
logging.getLogger("sqlglot").setLevel(logging.ERROR)

_STEPS_FOR_A_CALL = 1_500_000
_STEPS_FOR_A_MOVE = 10  # of the parser, to the next token or back to an earlier one


def sql_allowance(checkpoint: Checkpoint = never_stop) -> Allowance:
    """For all the SQL of one call. An ordinary INSERT of the greatest length fits in it."""
    return Allowance(_STEPS_FOR_A_CALL, checkpoint)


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


class Parser:
    """Parses statements of one dialect, which is one of sqlglot's, such as "postgres"."""

    def __init__(self, dialect: str, allowance: Allowance) -> None:
        import sqlglot

        self._allowance = allowance
        self._dialect = sqlglot.Dialect.get_or_raise(dialect)

        class CountingParser(self._dialect.parser_class):  # type: ignore[name-defined,misc]
            def _advance(self, times: int = 1) -> None:
                allowance.spend(_STEPS_FOR_A_MOVE)
                super()._advance(times)

        # sqlglot copies this function's arguments, which doubles the work at each level of nesting.
        CountingParser.FUNCTIONS = dict(CountingParser.FUNCTIONS)
        CountingParser.FUNCTIONS.pop("SORT_ARRAY", None)
        # Through the dialect, it also counts when sqlglot parses a hint or a quoted type's name.
        self._dialect.parser_class = CountingParser

    def tokens(self, query: str) -> "list[Token] | None":
        """None if the text is malformed, as with a quote that is never closed."""
        import sqlglot

        try:
            return self._dialect.tokenize(query)
        except sqlglot.errors.SqlglotError:
            return None

    def tree(self, tokens: "list[Token]", query: str) -> "exp.Expr | None":
        """The tree of one statement, or None if it is malformed. Raises TooComplex."""
        self._allowance.spend(_STEPS_FOR_A_MOVE)
        try:
            [tree] = self._dialect.parser().parse(tokens, query)
        except (TooComplex, Interrupted):
            raise
        except Exception as error:  # on malformed input the parser raises more than its own errors
            if isinstance(error.__cause__ or error, RecursionError):
                raise TooComplex from None
            return None
        return tree
