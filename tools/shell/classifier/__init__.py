"""Classifies every part of a shell line, without running any of it.

`parser` and `scanner` turn the line into the statements of `syntax`. `walker` follows them as the
shell would, and hands each command's arguments to `judge`, which looks the program up in the
tables under `programs/`. The format of those tables is described in `tables`. Where no row
knows what a command does to an outside system, `intent` reads its verbs and its HTTP requests.
`steering` and `origins` say when a known read or test is more than its name tells.
"""

from tools.shell.classifier.walker import classify

__all__ = ["classify"]
