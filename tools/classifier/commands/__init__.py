"""Classifies every part of a shell line, without running any of it.

The folder `bash` turns the line into statements. `walker` follows them as the shell would, and
hands each command's arguments to `programs.judge`, which looks the program up in the tables under
`programs/known/`.
"""

from tools.classifier.commands.walker import classify

__all__ = ["classify"]
