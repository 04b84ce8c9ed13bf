"""The risk of a change set.

`judge` decides it. It asks `in_git` whether git has a copy of a removed file, `outputs` whether
tests left a file, and `layout` whether a change only formats a file.
"""
