"""Secret files, connections, and taking their values out of text."""
