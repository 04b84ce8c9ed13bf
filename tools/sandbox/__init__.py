"""Running a command in bubblewrap."""
