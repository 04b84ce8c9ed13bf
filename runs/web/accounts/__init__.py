"""Getting an account, signing in and out, and the page of one's own account."""
