"""Reading git's files and settings. Git itself is never run on a workspace from here."""
