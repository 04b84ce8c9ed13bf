"""Bash's syntax tree."""

import tree_sitter_bash
from tree_sitter import Language, Node, Parser

_BASH = Language(tree_sitter_bash.language())


def tree_of(source: bytes) -> Node:
    return Parser(_BASH).parse(source).root_node
