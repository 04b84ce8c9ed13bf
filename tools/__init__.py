"""What agents can do, and how risky it is. This package knows nothing of Django or runs."""
