"""A workspace's paths.

`paths` says where a path leads and whether it is secret. `listing` reads the folder tree, `names`
recognises caches and reports, and `ignored` the folders that are not the project's own work.
"""
