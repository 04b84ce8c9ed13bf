"""The file tools.

`read` has `read_file`, `list_files` and `search`, and `write` has `write_file` and `edit_file`.
`access` assesses a path and opens a file for both. `seen` keeps a model from replacing a file that
it has not read.
"""
