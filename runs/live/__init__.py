"""What the WebSockets of the API and of the pages share."""
