"""Programs that need code of their own, because a table in `known/` cannot describe them."""
