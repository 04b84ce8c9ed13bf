"""Change sets: the one form in which files are previewed, applied, recovered and undone.

- `model` defines a change set, and `roles` says what each changed path is to the project.
- `capture` finds what a command touched, and `collect` makes a change set of that.
- `judging` gives its risk, with `losses` for the files that it would lose.
- `preview` and `diff` show it, `apply` applies it through `writing`, and `undo` reverses it.
- `databases`, `lfs` and `unsigned` handle SQLite files, Git LFS and unsigned commits.
- `workspace_hash` hashes the state of a folder.
"""
