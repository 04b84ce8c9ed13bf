"""Python with syntax that the running interpreter does not know yet.

tree-sitter finds the new constructs, which are read on their own and replaced with a marker.
The rest, including all the indentation, is still read by the interpreter's parser.
"""

from collections.abc import Iterator

from tree_sitter import Node

from tools.changes.judging.layout import python
from tools.changes.judging.layout.reading import Reading, Unreadable, unquote
from tools.changes.judging.layout.syntax import Syntax, code_in, parse

_MARKER = "_helix_layout_"
_Edit = tuple[int, int, str]


def read(source: bytes) -> Reading:
    text, encoding = python.decode(source)
    if _MARKER in text:
        raise Unreadable
    reading = _read_text(text)
    reading.code.append(encoding)
    return reading


def _read_text(text: str) -> Reading:
    source = text.encode()
    new_syntax = _NewSyntax(source)
    older = []
    position = 0
    for start, end, replacement in sorted(new_syntax.edits(parse(new_syntax.grammar, source))):
        older += [source[position:start].decode(), replacement]
        position = end
    older.append(source[position:].decode())
    reading = python.read_text("".join(older))
    reading.include(new_syntax.reading)
    return reading


class _NewSyntax(Syntax):
    grammar = "tree_sitter_python.language"
    literals = ("string",)

    def edits(self, node: Node) -> Iterator[_Edit]:
        if node.type == "string":
            prefix = self.text(node.children[0]).rstrip("'\"").lower()
            if "f" in prefix or "t" in prefix:
                self._read_string(node, prefix)
                yield node.start_byte, node.end_byte, f"f'{{{_MARKER}}}'"
            return
        parameters = node.child_by_field_name("type_parameters")
        if node.type == "type_alias_statement":
            keyword, name = node.children[0], node.children[1].children[0]
            if name.type in ("identifier", "generic_type"):
                yield keyword.start_byte, keyword.end_byte, f"{_MARKER}."
            parameters = name.children[-1] if name.type == "generic_type" else None
        if node.type == "except_clause" and len(kinds := node.children_by_field_name("value")) > 1:
            yield kinds[0].start_byte, kinds[0].start_byte, "("
            yield kinds[-1].end_byte, kinds[-1].end_byte, ")"
        if parameters:
            self.visit(parameters, node)
            yield parameters.start_byte, parameters.end_byte, _MARKER
        for child in node.children:
            yield from self.edits(child)

    def _read_string(self, node: Node, prefix: str) -> None:
        self.reading.code.append(sorted(prefix))
        position = node.children[0].end_byte
        for child in node.children:
            if child.type in ("interpolation", "string_end"):
                text = self.source[position : child.start_byte].decode()
                self.reading.code.append(text if "r" in prefix else unquote(f'"{text}"'))
                position = child.end_byte
            if child.type == "interpolation":
                self._read_field(child, prefix)
        # The grammar counts the backslashes at the end of a raw string as part of its quote.
        self.reading.code.append(self.text(node.children[-1]).rstrip("'\""))

    def _read_field(self, node: Node, prefix: str) -> None:
        _, expression, *rest = code_in(node)
        keeps_its_text = "t" in prefix or rest[0].type == "=" or "#" in self.text(node)
        if keeps_its_text or expression.type == "named_expression":  # `{x:=5}` pads `x`.
            self.reading.code.append(self.text(node))
        else:
            self.reading.include(_read_text(f"_ = ({self.text(expression)})"))
            self.reading.code.append(self.source[rest[0].start_byte : node.end_byte])
