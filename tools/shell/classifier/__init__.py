"""Classifies every part of a shell line, without running any of it.

`parser` and `scanner` turn the line into the statements of `syntax`. `walker` follows them as the
shell would, and hands each command's arguments to `judge`, which looks the program up in the
tables under `programs/`. The format of those tables is described in `tables`.
"""

from tools.shell.classifier.walker import classify

__all__ = ["classify"]
