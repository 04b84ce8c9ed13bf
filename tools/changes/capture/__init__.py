"""Finding out which files a command changed: on an overlay, on a copy, or in place."""
