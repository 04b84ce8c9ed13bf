"""What other programs import: `plugins`, `client` and `langchain`."""
