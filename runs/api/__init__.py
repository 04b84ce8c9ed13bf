"""The REST API and its WebSocket."""
