"""What other programs import: `plugins`, `client` with its `shapes`, `langchain` and `receipts`."""

DEFAULT_URL = "http://127.0.0.1:8000"
