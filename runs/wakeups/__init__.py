"""Wake-ups between Helix's processes. A lost one costs only time."""
