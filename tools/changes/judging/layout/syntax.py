"""Reading a file from its tree-sitter syntax tree. Each language is a subclass of `Syntax`."""

import re
from collections.abc import Iterator
from functools import cache
from importlib import import_module
from itertools import pairwise
from typing import ClassVar

from tree_sitter import Language, Node, Parser

from tools.changes.judging.layout.reading import Reading, Unreadable, as_text

_OPENERS = ("(", "[", "{", "<")
_CLOSERS = (")", "]", "}", ">")


@cache
def _language(grammar: str) -> Language:
    module, _, function = grammar.partition(".")
    return Language(getattr(import_module(module), function)())


def parse(grammar: str, source: bytes) -> Node:
    root = Parser(_language(grammar)).parse(source).root_node
    if root.has_error:
        raise Unreadable
    return root


def is_comment(node: Node) -> bool:
    return node.type in ("comment", "line_comment", "block_comment")


def code_in(node: Node) -> list[Node]:
    return [child for child in node.children if not is_comment(child)]


class Syntax:
    """Records every node and token, except what a subclass declares to be layout."""

    grammar: ClassVar[str]
    # Nodes that are compared as text, including the spaces in them.
    literals: ClassVar[tuple[str, ...]] = ()
    # Nodes whose order means nothing while they stand together.
    unordered: ClassVar[tuple[str, ...]] = ()
    spacing: ClassVar[re.Pattern[bytes]] = re.compile(rb"[ \t\n]*")

    def __init__(self, source: bytes) -> None:
        self.source = source
        self.reading = Reading()
        self.line_starts = {match.end() for match in re.finditer(rb"(?m)^[ \t]*", source)}
        self.previous = ""

    @classmethod
    def read(cls, source: bytes) -> Reading:
        reader = cls(source + b"\n")
        root = parse(cls.grammar, reader.source)
        reader.check_gap(0, root.start_byte)
        reader.check_gap(root.end_byte, len(reader.source))
        if root.child_count:
            reader.visit(root, root)
        else:
            reader.check_gap(root.start_byte, root.end_byte)
        return reader.reading

    def text(self, node: Node) -> str:
        return as_text(self.source[node.start_byte : node.end_byte])

    def visit(self, node: Node, parent: Node) -> None:
        if is_comment(node):
            self.comment(node, parent)
        elif node.type in self.literals or node.child_count == 0:
            self.token(node, self.spelling(node, parent))
        elif self.is_wrapper(node, parent):
            for child in self.children(node):
                if child.is_named:
                    self.visit(child, node)
                else:
                    self.skip(child)
        else:
            self.reading.code.append(("start", node.type))
            self.visit_children(node)
            self.reading.code.append(("end",))

    def visit_children(self, node: Node) -> None:
        optional = {child.id for child in self.optional(node, code_in(node))}
        for child in self.in_order(self.children(node)):
            if child.id in optional and child.child_count == 0:
                self.skip(child)
            else:
                self.visit(child, node)

    def children(self, node: Node) -> list[Node]:
        """A node's children, once it is certain that only spacing lies between them."""
        position = node.start_byte
        for child in node.children:
            self.check_gap(position, child.start_byte)
            position = child.end_byte
        self.check_gap(position, node.end_byte)
        for left, right in pairwise(code_in(node)):
            breaks = self.source.find(b"\n", left.end_byte, right.start_byte) >= 0
            if breaks and not self.may_break(node, left, right):
                raise Unreadable
        return node.children

    def check_gap(self, start: int, end: int) -> None:
        if start < end and not self.spacing.fullmatch(self.source, start, end):
            raise Unreadable

    def in_order(self, children: list[Node]) -> Iterator[Node]:
        """Sort each run of unordered nodes. A comment on the same line goes with its node."""
        run: list[list[Node]] = []
        for index, child in enumerate(children):
            before = children[index - 1] if index else child
            gap = self.source[before.end_byte : child.start_byte]
            if run and is_comment(child) and b"\n" not in gap:
                run[-1].append(child)
                continue
            movable = child.type in self.unordered and before.type != "attribute_item"
            if not movable or gap.count(b"\n") > 1:
                yield from self.sort_run(run)
                run = []
            if movable:
                run.append([child])
            else:
                yield child
        yield from self.sort_run(run)

    def sort_run(self, run: list[list[Node]]) -> Iterator[Node]:
        for nodes in sorted(run, key=lambda nodes: self.sort_key(nodes[0])):
            yield from nodes

    def sort_key(self, node: Node) -> list[str]:
        return sorted(re.findall(r"\w+", self.text(node)))

    def skip(self, node: Node) -> None:
        if node.start_byte in self.line_starts:
            self.reading.start_line()

    def token(self, node: Node, spelling: str) -> None:
        self.skip(node)
        self.reading.code.append(spelling)
        if node.is_named or node.type.isalpha() or node.type == "}":
            self.reading.count_word()
        self.previous = node.type

    def comment(self, node: Node, parent: Node) -> None:
        text = self.text(node)
        if text.startswith("/*"):
            self.reading.add_block_comment(text)
        else:
            # Formatters move a comment from after an opening bracket to a line of its own.
            alone = node.start_byte in self.line_starts or self.previous in _OPENERS
            self.reading.add_comment(self.spelling(node, parent).rstrip(" \t\n"), alone=alone)

    def spelling(self, node: Node, parent: Node) -> str:
        """The one way of writing a token that stands for all the equivalent ways."""
        return self.text(node)

    def is_wrapper(self, node: Node, parent: Node) -> bool:
        """Whether a node means the same as what it holds, as redundant parentheses do."""
        return False

    def optional(self, node: Node, children: list[Node]) -> list[Node]:
        """The punctuation among a node's children that could be left out."""
        match children[-3:]:
            case [item, comma, closer] if comma.type == "," and closer.type in _CLOSERS:
                return [] if item.type in (",", *_OPENERS) else [comma]
        return []

    def may_break(self, parent: Node, left: Node, right: Node) -> bool:
        """Whether the language, and not only its lenient grammar, allows a new line here."""
        return True
