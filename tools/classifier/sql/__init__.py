"""The risk of SQL, wherever it stands."""
