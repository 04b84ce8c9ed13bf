"""Putting values into a command line so that each stays literal text."""

import os
import re
import secrets
import shlex
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from tools.errors import Refused
from tools.shell.grammar import tree_of

_REFUSED_IN = {
    "heredoc_body": "in a heredoc",
    "heredoc_start": "in a heredoc",
    "command_name": "as the program's name",
    "comment": "in a comment",
    "ansi_c_string": "in a $'...' string",
    "expansion": "in a ${...} expansion",
    "simple_expansion": "straight after $ or a variable's name",
    "variable_name": "in arithmetic or as a variable's name",
    "arithmetic_expansion": "in arithmetic",
    "c_style_for_statement": "in an arithmetic loop",
    "subscript": "as an array's index",
}
_SHELLS = {"sh", "bash", "dash", "zsh", "ksh"}
_EVALUATORS = {"eval", "trap", "let", "alias"}
_WRAPPERS = {
    "env",
    "sudo",
    "exec",
    "command",
    "builtin",
    "nohup",
    "time",
    "nice",
    "timeout",
    "xargs",
}
_WRAPPER_SETTING = re.compile(r"-.*|\w+=.*|[\d.]+[smh]?", re.DOTALL)
_ARITHMETIC_TESTS = {"-eq", "-ne", "-lt", "-le", "-gt", "-ge", "-v"}


def interpolate(texts: Sequence[str], values: Sequence[str]) -> str:
    """Join `texts` with a value between each two, quoted as its place requires.

    Raises Refused for a place where no quoting would keep the shell from interpreting it.
    """
    if not values:
        return texts[0]
    marker = f"v{secrets.token_hex(8)}"
    source = marker.join(texts).encode()
    root = tree_of(source)
    if root.has_error:
        raise Refused("The command is not valid bash, so a value cannot be placed in it safely.")
    command = texts[0]
    places = re.finditer(marker.encode(), source)
    for place, value, before, after in zip(places, values, texts, texts[1:], strict=False):
        node = root.descendant_for_byte_range(*place.span())
        assert node
        if node.type != "raw_string" and (len(before) - len(before.rstrip("\\"))) % 2:
            raise Refused("A value cannot be used straight after a backslash.")
        if where := _unsafe_place(node, marker):
            raise Refused(f"A value cannot be used {where}: the shell could run it as code.")
        command += _quoted(value, node, spaced=before[-1:].isspace()) + after
    return command


def _quoted(value: str, node: Node, *, spaced: bool) -> str:
    if node.type == "raw_string":
        return value.replace("'", "'\\''")
    if node.type in ("string", "string_content"):
        return re.sub(r'[\\"$`]', r"\\\g<0>", value)
    # Unquoted, a plain word could still join a brace, be a keyword or name a file descriptor.
    plain = spaced and shlex.quote(value) == value and not value.isdigit() and "=" not in value
    return value if plain else "'" + value.replace("'", "'\\''") + "'"


def _unsafe_place(node: Node, marker: str) -> str:
    nested = False
    for outer in _outward(node):
        text = _text(outer)
        if outer.type in _REFUSED_IN and not (nested and outer.type == "c_style_for_statement"):
            return _REFUSED_IN[outer.type]
        if outer.type == "command_substitution" and text.startswith("`"):
            return "between backticks"
        if outer.type == "compound_statement" and text.startswith("(("):
            return "in arithmetic"
        double_test = outer.type == "test_command" and text.startswith("[[")
        if double_test and _ARITHMETIC_TESTS & set(text.split()):
            return "in an arithmetic test"
        if outer.type == "command":
            if where := _unsafe_argument(outer, marker):
                return where
            nested = True
    return ""


def _unsafe_argument(command: Node, marker: str) -> str:
    words = [
        _text(child) for child in command.named_children if child.type != "variable_assignment"
    ]
    while words and os.path.basename(words[0]) in _WRAPPERS:
        words.pop(0)
        while words and _WRAPPER_SETTING.fullmatch(words[0]):
            words.pop(0)
    if words and marker in words[0]:
        return "as the program's name"
    if words and words[0] in _EVALUATORS:
        return f"in `{words[0]}`"
    for index, word in enumerate(words):
        if os.path.basename(word) in _SHELLS:
            script = next(
                (w for w in words[index + 1 :] if not w.startswith(("-", "pipefail"))), ""
            )
            if marker in script:
                return f"in a script for `{word}` (pass it as a further argument, and use $1)"
    return ""


def _outward(node: Node | None) -> Iterator[Node]:
    while node:
        yield node
        node = node.parent


def _text(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")
