"""The risk of one program with its arguments. `known/` has what Helix knows of each."""
