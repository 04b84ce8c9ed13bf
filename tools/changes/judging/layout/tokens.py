"""Languages for which we have no parser: the same tokens, but for spacing and trailing commas.

Only languages in which the spacing between tokens means nothing are read in this way. Lexers
made for highlighting will not do: they take the `//` in `#define URL "http://x"` for a comment.
"""

import re
from dataclasses import dataclass

from tools.changes.judging.layout.reading import Reading, Unreadable, as_text, space_comment

_OPERATORS = """
    >>>= <<= >>= >>> <=> === !== ... ..< ->* ?-> ??= **= ->> !~* ++ -- && || << >> <= >= == != <> +=
    -= *= /= %= &= |= ^= .= := -> => :: ?? ?. ?: .. .* ## !! <: :> <% %> %: <? @> <@ !~ ~*
"""
_BRACKETS = {"(": ")", "[": "]", "{": "}"}
_STRING = r""""(?:[^"\\\n]|\\[\s\S])*+"|'(?:[^'\\\n]|\\.)*+\'"""
_FIELD = r"""\{[^{}"'\n]*+\}"""
_TEXT_BLOCK = r'"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"""'


@dataclass(frozen=True)
class Tokens:
    """The patterns that cut one language into tokens."""

    # Whatever the other patterns would misread. A file that has it is refused.
    unsure: str
    string: str = _STRING
    word: str = r"[\w$@\\\x80-\U0010ffff]+"
    line_comment: str = "//"
    has_preprocessor: bool = False
    # Whether the end of a line can end a statement.
    by_line: bool = False

    def read(self, source: bytes) -> Reading:
        text = as_text(source) + "\n"
        if re.search(self.unsure, text):
            raise Unreadable
        reading = Reading()
        last = "\n"
        in_directive = False
        for match in self._pattern().finditer(text):
            token = match[0]
            if match["broken"]:
                raise Unreadable
            if match["space"]:
                continue
            if match["block"]:
                reading.add_block_comment(token)
                continue
            if match["comment"]:
                reading.add_comment(space_comment(token), alone=last == "\n")
            elif token == "\n":
                reading.start_line()
                if in_directive or (self.by_line and reading.code[-1:] not in ([], ["\n"])):
                    reading.code.append(token)
                in_directive = False
            else:
                if self.has_preprocessor and token == "#" and last == "\n":
                    in_directive = True
                    reading.code += ["\n", _exact_part(text, match.end())]
                _add(reading, token)
            last = token
        _check_brackets(reading.code)
        return reading

    def _pattern(self) -> re.Pattern[str]:
        continuation = r"|\\\n" if self.has_preprocessor else ""
        alternatives = (
            rf"(?P<space>[ \t\f]+{continuation})",
            r"(?P<block>/\*(?s:.*?)\*/)",
            rf"(?P<comment>(?:{self.line_comment}).*)",
            rf"[\w@]{{0,3}}?(?:{self.string})\w*",  # with its prefix and suffix, as in `u8"a"s`
            r"""(?P<broken>["']|/\*)""",
            r"\.?\d(?:[eEpP][+-]|'\w|[\w.])*+",
            self.word,
            *map(re.escape, _OPERATORS.split()),
            r"[\s\S]",
        )
        return re.compile("|".join(alternatives))


def _exact_part(text: str, start: int) -> str:
    """The part of a directive in which spaces matter: `#define F(x)` is not `#define F (x)`."""
    pattern = r"[ \t]*(?:define[ \t]+(\w+\(?)|(?:include\w*|import)[ \t]*(<[^>\n]*>))"
    match = re.compile(pattern).match(text, start)
    return (match[1] or match[2]) if match else ""


def _add(reading: Reading, token: str) -> None:
    if token in ("]", "}"):
        match reading.code[-2:]:
            case [before, ","] if before not in (",", "[", "{"):
                reading.code.pop()
    if token != ",":
        reading.count_word()
    reading.code.append(token)


def _check_brackets(code: list[object]) -> None:
    if any(code.count(opener) != code.count(closer) for opener, closer in _BRACKETS.items()):
        raise Unreadable


C = Tokens(
    # Raw strings, trigraphs, and backslashes that join a token or a comment to the next line.
    unsure=r'\b(u8|[uUL])?R"|\?\?[/=\']|\\[ \t]+\n|\S\\\n\S|(?m:^(?>.*?//).*\\$)',
    has_preprocessor=True,
)
CSHARP = Tokens(
    unsure=r'"""|@\$|\$@|[\x85\u2028\u2029]',
    # An interpolated string is read only if the code in it has no quotes or braces of its own.
    string=rf"""@"(?:[^"]|"")*+"|\$"(?:[^"\\{{\n]|\\.|{_FIELD})*+"|(?<!\$)(?:{_STRING})""",
    has_preprocessor=True,
)
JAVA = Tokens(unsure=r"\\u+00(0[aAdD]|2[27aAfF]|5[cC])", string=f"{_TEXT_BLOCK}|{_STRING}")
PHP = Tokens(
    # Text outside the code, heredocs, commands, and quotes inside an interpolation.
    unsure=r"""\A(?!<\?php\s)|\?>|<<<|`|(\{\$|\$\{)[^{}"]*+["{]|(?i:__halt_compiler)""",
    string=r"""(?s:"(?:[^"\\]|\\.)*+"|'(?:[^'\\]|\\.)*+')""",
    line_comment=r"//|#(?!\[)",
)
PROTOBUF = Tokens(unsure=r"\\\n")
# Dialects disagree on escapes, on other quotes, and on what starts or ends a comment.
SQL = Tokens(
    unsure=r"(?im)[\\$`#\[{~]|^\s*\.|u\s*&\s*['\"]|--\S|/\*[!+]|'\s+'|'{3}|\"{3}|\b(n?q'|stdin\b|delimiter\b|go\b)",
    string=r"""(?:'[^']*')++|(?:"[^"]*")++""",
    word=r"[:%]?[\w@]+",
    line_comment="--",
)
TERRAFORM = Tokens(
    unsure="<<",
    string=rf'"(?:[^"\\$%\n]|\\.|[$%](?:{_FIELD}|(?!\{{)))*+"',
    word=r"\w[\w-]*",
    line_comment="#|//",
    by_line=True,
)
