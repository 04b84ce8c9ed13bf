"""A run's draft, from its copy to its end. What happens to the files is in `tools.drafts`.

- `history` collects what has been applied to a draft, from which `copies` makes its copy.
- `entering` gives a run its draft, and `closing` ends one and removes the copy.
- `reviews` has what a review says and what follows from it. `forks` rewinds to a step.
- `processes` keeps the rows of its background processes.
"""
