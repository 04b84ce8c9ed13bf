"""The file tools.

`read` has `read_file` and `list_files`, `search` has `search`, and `write` has `write_file` and
`edit_file`. `access` assesses a path and opens a file for all of them. `replacing` finds the text
that an edit replaces, and `notebooks` shows and edits a notebook by its cells. `seen` keeps a model
from replacing a file that it has not read.
"""
