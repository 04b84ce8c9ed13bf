"""The one viewer of a change set. Cards, calls, a run's changes and undo all show theirs in it.

It has no addresses of its own. The page that holds it passes its query to `answers.answer`.
"""
