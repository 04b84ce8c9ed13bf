"""A workspace's paths: where they lead, what they are called, and which are ignored."""
