"""Starting, steering, deciding and undoing runs, and the gate for outside agents."""
