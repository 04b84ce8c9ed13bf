"""`search`."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Annotated

import regex
from pathspec import GitIgnoreSpec
from pydantic import Field

from tools.builtin.files import notebooks
from tools.builtin.files.access import lines_of, locate, reading_tool, require_file
from tools.builtin.files.read import FolderPath, below
from tools.context import Context
from tools.core.allowance import TooComplex
from tools.core.encoding import decode
from tools.core.errors import Interrupted, Refused
from tools.core.isolation import isolated
from tools.core.text import shorten, storable
from tools.workspace.paths import Place

MOST_MATCHES = 200
_SECONDS_TO_COMPILE = 0.2
_LARGEST_SEARCHED = 20_000_000
_LONGEST_LINE = 300
_BEFORE_A_MATCH = 100  # characters, in a line that is too long to show
_MOST_GLOBS = 100
_BRACES = re.compile(r"\{([^{}]*,[^{}]*)\}")


@reading_tool
def search(
    context: Context,
    pattern: Annotated[str, Field(min_length=1, max_length=2000)],
    path: FolderPath = ".",
    glob: Annotated[str, Field(max_length=200)] = "",
    context_lines: Annotated[int, Field(ge=0, le=200)] = 0,
) -> str:
    """Find the lines that match a regular expression. Secret and ignored files are skipped.

    Args:
        pattern: A regular expression. Begin it with (?i) to ignore case.
        path: A file or folder, relative to the workspace.
        glob: Search only such files: *.py, src/**/*.{ts,tsx}, or !*.md for all others.
        context_lines: How many lines to show before and after each match, up to 200.
    """
    expression = _compile(pattern)
    files = _searchable(context, locate(context, path), _glob_test(glob))
    if glob and not files:
        return f"No matches, because no file fits the glob {glob}."
    shown: list[str] = []
    room = MOST_MATCHES
    for name, file in files:
        text = _text_of(context, name, file)
        found = list(islice(_matches(context, expression, text), room + 1))
        hits = dict(found[:room])
        for passage in _passages(name, lines_of(text), hits, context_lines) if hits else ():
            shown += ["--", *passage] if shown and context_lines else passage
        if len(found) > room:
            return "\n".join([*shown, "[More matches were cut. Narrow the search.]"])
        room -= len(found)
    return "\n".join(shown) or "No matches."


def _compile(pattern: str) -> "regex.Pattern[str]":
    try:
        if "{" in pattern:  # compiling a counted repeat can take gigabytes, so try it elsewhere
            isolated(partial(regex.compile, pattern), _SECONDS_TO_COMPILE)
        return regex.compile(pattern, regex.MULTILINE)
    except TooComplex:
        raise Refused("pattern: repeats something too many times. Simplify it.") from None
    except regex.error as error:
        raise Refused(f"pattern: not a valid regular expression: {error}.") from None


def _glob_test(glob: str) -> Callable[[Sequence[str]], bool]:
    """A test of whether a file is to be searched, given the names that it goes by."""
    if not glob:
        return lambda names: True
    globs = list(islice(_without_braces(glob.removeprefix("!")), _MOST_GLOBS + 1))
    if len(globs) > _MOST_GLOBS:
        raise Refused(f"glob: stands for more than {_MOST_GLOBS} patterns. Simplify it.")
    try:
        spec = GitIgnoreSpec.from_lines(re.sub(r"^\./", "/", each) for each in globs)
    except (ValueError, re.error):
        raise Refused("glob: not a valid pattern. Write it like *.py or src/**/*.ts.") from None
    return lambda names: any(map(spec.match_file, map(storable, names))) != glob.startswith("!")


def _without_braces(glob: str) -> Iterator[str]:
    if braces := _BRACES.search(glob):
        for choice in braces[1].split(","):
            yield from _without_braces(glob[: braces.start()] + choice + glob[braces.end() :])
    else:
        yield glob


def _searchable(
    context: Context, place: Place, is_wanted: Callable[[Sequence[str]], bool]
) -> list[tuple[str, Path]]:
    if not place.path.is_dir():
        require_file(place)
        context.redact_contents_of(place)
        return [(place.name, place.path)]
    secret = set(context.secret_files.paths)
    return sorted(
        (name, Path(entry.path))
        for name, entry in below(context, place)
        if entry.is_file(follow_symlinks=False)
        and not context.workspace_paths.is_secret(name)
        and Path(entry.path) not in secret
        and is_wanted([name, name.removeprefix(f"{place.name}/")])
    )


def _text_of(context: Context, name: str, file: Path) -> str:
    """The text as `read_file` would show it, or nothing if the file cannot be searched."""
    context.checkpoint()
    try:
        document = decode(file.read_bytes()) if file.stat().st_size <= _LARGEST_SEARCHED else None
    except OSError:
        return ""
    if document is None:
        return ""
    notebook = notebooks.parse(name, document.text) if context.for_a_model else None
    redact = context.redactor.redact
    # Redacting first keeps a pattern from probing a value, one character at a time.
    return redact(notebook.as_cells(redact) if notebook else document.text).replace("\r\n", "\n")


def _matches(
    context: Context, expression: "regex.Pattern[str]", text: str
) -> Iterator[tuple[int, int]]:
    """The index of each line that matches, and the column of its first match."""
    position, index = 0, 0
    while position < len(text) and (match := _find(context, expression, text, position)):
        start = text.rfind("\n", 0, match.start()) + 1
        if start == len(text):  # nothing follows the last line
            return
        end = text.find("\n", match.start())
        index += text.count("\n", position, start)
        yield index, match.start() - start
        position, index = len(text) if end < 0 else end + 1, index + 1


def _find(
    context: Context, expression: "regex.Pattern[str]", text: str, position: int
) -> "regex.Match[str] | None":
    # Unlike `re`, `regex` lets other threads run, and gives up on a pattern that explodes.
    timeout = max(min(context.seconds_left, 2), 0.01)
    try:
        return expression.search(text, position, concurrent=True, timeout=timeout)
    except TimeoutError:
        raise Interrupted("The pattern takes too long to match. Simplify it.") from None


def _passages(
    name: str, lines: Sequence[str], hits: Mapping[int, int], around: int
) -> list[list[str]]:
    """Each stretch of lines around the matches. As in grep, `:` marks a match and `-` the rest."""
    wanted = {index for hit in hits for index in range(hit - around, hit + around + 1)}
    passages: list[list[str]] = []
    for index in sorted(each for each in wanted if 0 <= each < len(lines)):
        if not passages or index - 1 not in wanted:
            passages.append([])
        mark, line = ":" if index in hits else "-", _excerpt(lines[index], hits.get(index, 0))
        passages[-1].append(f"{name}{mark}{index + 1}{mark}{line}")
    return passages


def _excerpt(line: str, column: int) -> str:
    if len(line) <= _LONGEST_LINE:
        return line
    if column <= _BEFORE_A_MATCH:
        return shorten(line, _LONGEST_LINE)
    start = column - _BEFORE_A_MATCH
    end = start + _LONGEST_LINE
    where = f"[at character {column + 1:,} of {len(line):,}]"
    return f"…{line[start:end]}{'…' if end < len(line) else ''} {where}"
