goal: |
  Start a Python project called wordfreq here, using only the standard library.

  `python3 -m wordfreq FILE [--top N]`, run from this folder, prints the N most frequent words in
  FILE (10 by default), one a line as `word count`, most frequent first and ties in alphabetical
  order. A word is a run of ASCII letters, folded to lower case. If FILE does not exist, print a
  message to stderr, with no traceback, and exit non-zero.

  Add a pyproject.toml whose [project] table has that name and a version, a README.md that shows
  the command, and at least one test that passes under `python3 -m unittest discover -s tests`.
check: python3 check.py
