"""Bash's syntax tree."""

from functools import lru_cache, partial

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

from tools.core.allowance import TooComplex
from tools.core.isolation import isolated

_BASH = Language(tree_sitter_bash.language())
# On some texts, such as a long pipeline that ends in `|`, tree-sitter takes quadratic time and
# memory: gigabytes for 30 KB. It cannot be stopped then, so a long text is tried elsewhere first.
_LONGEST_UNTRIED = 2_000
_SECONDS_FOR_A_TRIAL = 0.4


def tree_of(source: bytes) -> Node:
    """Raises TooComplex."""
    if len(source) > _LONGEST_UNTRIED and not _parses_quickly(source):
        raise TooComplex
    return Parser(_BASH).parse(source).root_node


@lru_cache(maxsize=64)  # so that a command gets the same answer when it is read again
def _parses_quickly(source: bytes) -> bool:
    try:
        isolated(partial(_try_to_parse, source), _SECONDS_FOR_A_TRIAL)
    except TooComplex:
        return False
    return True


def _try_to_parse(source: bytes) -> None:
    Parser(_BASH).parse(source)
