"""The controller: the loop, the road that every call takes, and the journal."""
