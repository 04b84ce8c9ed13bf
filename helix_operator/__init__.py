"""What other programs import: `plugins`, `client` with its `shapes`, `langchain` and `receipts`."""
