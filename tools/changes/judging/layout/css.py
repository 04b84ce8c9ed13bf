"""CSS, SCSS and Less, where a space matters everywhere except around some punctuation."""

import re

from tools.changes.judging.layout.reading import Reading, Unreadable, as_text, plain_number, unquote

_TOKEN = r"""
    (?P<space>[ \t\n]+)
  | (?P<comment>/\*(?s:.*?)\*/ | LINE_COMMENT)
  | (?P<string>"(?:[^"\\\n]|\\[\s\S])*+" | '(?:[^'\\\n]|\\[\s\S])*+')
  | (?P<broken>["'] | /\*)
  | (?i:url)\((?![ \t\n]*["'$@])(?:[^)\\]|\\.)*+\)?
  | (?P<interpolation>[#@]\{[^{}"'/]*\})
  | (?P<number>-?(?:\d*\.\d+|\d+)(?:[eE][+-]?\d+)?)(?P<unit>[a-zA-Z]*+)(?![\w\\])
  | [#@$]?(?:[\w-]|\\[0-9a-fA-F]{1,6}[ \t\n]?|\\.)++
  | .
"""
_CSS = re.compile(_TOKEN.replace("LINE_COMMENT", "(?!)"), re.VERBOSE)
_SCSS = re.compile(_TOKEN.replace("LINE_COMMENT", "//.*"), re.VERBOSE)
_HAS_SELECTOR = re.compile(r"(?s)@(scope|at-root|nest|extend|page)|(@.*selector|.*:extend)")
_VALUE_FOLLOWS = ": "
_LONGEST_ENTRY = 500
_BRACKETS = {"{": "}", "(": ")", "[": "]"}


def read_css(source: bytes) -> Reading:
    return _read(_CSS, as_text(source))


def read_scss(source: bytes) -> Reading:
    return _read(_SCSS, as_text(source))


def _read(pattern: re.Pattern[str], text: str) -> Reading:
    reading = Reading()
    statement: list[re.Match[str]] = []
    closers: list[str] = []
    for match in pattern.finditer(text):
        token = match[0]
        if token in _BRACKETS:
            closers.append(_BRACKETS[token])
        elif match["broken"] or (token in ")]}" and (not closers or closers.pop() != token)):
            raise Unreadable
        if match["comment"]:
            reading.add_block_comment(token)
        elif token in "{};":
            reading.code += _statement(statement, token, is_css=pattern is _CSS)
            statement = []
        else:
            statement.append(match)
        if match["string"] or (token[-1].isalnum() and not match["comment"]):
            reading.count_word()
    if closers:
        raise Unreadable
    reading.code += _statement(statement, ";", is_css=pattern is _CSS)
    return reading


def _statement(matches: list[re.Match[str]], ending: str, *, is_css: bool) -> list[object]:
    """One selector, declaration or at-rule. The last semicolon of a block is optional."""
    text = "".join(match[0] for match in matches).lstrip()
    if _HAS_SELECTOR.match(text) or (ending == "{" and not text.startswith("@")):
        words = _words(matches, free=(",", ">", "+", "~"), has_values=False)
    else:
        # Sass reads `a/b` and `a /b` differently.
        words = _words(
            matches, free=(",", "!", "*", "/") if is_css else (",", "!", "*"), has_values=True
        )
    return [part for part in (words, ending) if part not in ([], ";")]


def _words(matches: list[re.Match[str]], *, free: tuple[str, ...], has_values: bool) -> list[str]:
    """The tokens, and the spaces between them except those next to `free` punctuation."""
    words: list[str] = []
    spaced = in_value = False
    for match in matches:
        if match["space"]:
            spaced = True
            continue
        word = _spelling(match, in_value=in_value or (has_values and bool(match["number"])))
        if word == ":" and has_values and (not in_value or words[-2:-1] in (["("], [","])):
            word = _VALUE_FOLLOWS
            in_value = True
        elif word == "]" and words[-2:-1] == ["="] and words[-1][0].isalpha():
            words[-1] = f'"{words[-1]}"'  # `[type=text]`
        elif word == ")" and words[-1:] == [","] and words[0].startswith("$") and _is_map(words):
            words.pop()
        after_free = not words or words[-1] in (*free, "(", "[", "@import", _VALUE_FOLLOWS)
        if spaced and not after_free and word not in (*free, ")", "]", _VALUE_FOLLOWS):
            words.append(" ")
        words.append(word)
        spaced = False
    return words


def _is_map(words: list[str]) -> bool:
    """Whether the open parenthesis holds a Sass map. In a list, `(a,)` is not `(a)`."""
    depth = 0
    for word in reversed(words[-_LONGEST_ENTRY:]):
        if word == _VALUE_FOLLOWS and depth == 0:
            return True
        depth += {")": 1, "(": -1}.get(word, 0)
        if depth < 0:
            break
    return False


def _spelling(match: re.Match[str], *, in_value: bool) -> str:
    token = match[0]
    if match["string"]:
        return f'"{unquote(token)}"'
    if match["interpolation"]:
        return re.sub(r"(?<=[({]) | (?=[)}])", "", re.sub(r"[ \t\n]+", " ", token))
    if in_value and match["number"]:
        return plain_number(match["number"]) + " " + match["unit"].lower()
    if in_value and re.fullmatch(r"#[0-9a-fA-F]{3,8}", token):
        return token.lower()
    return token
