"""A conversation's title, as that of a pull request and as a commit's subject.

Whoever opened an issue may have written the title, and a code host obeys some words in both places.
"""

import re

_SKIPS_CI = re.compile(r"\[((?:skip|no)[ _-]\w+|\w+[ _-]skip)\]", re.IGNORECASE)
# The closing keywords of GitHub, GitLab and Gitea, and Gitea's for reopening.
_KEYWORD = r"\b(?:clos|fix|resolv|implement|reopen)(?:e|es|ed|s|ing)?:? *(?:issues? +)?"
_REFERENCE = r"[\w./-]*[#!]\d+|GH-\d+|https?://\S+"
_CLOSES = re.compile(rf"({_KEYWORD})({_REFERENCE})", re.IGNORECASE)
_NUMBERED = re.compile(r"(#\d+) (.+)")


def without_commands(title: str) -> str:
    """Return one line. `[skip ci]` becomes `(skip ci)`, and `fixes #1` becomes `fixes (#1)`."""
    line = _SKIPS_CI.sub(r"(\1)", " ".join(title.split()))
    return _CLOSES.sub(r"\1(\2)", line)


def as_subject(title: str) -> str:
    """When a person amends a commit, git drops a line that begins with `#` as a comment."""
    line = without_commands(title)
    numbered = _NUMBERED.fullmatch(line)
    return f"{numbered[2]} ({numbered[1]})" if numbered else line
