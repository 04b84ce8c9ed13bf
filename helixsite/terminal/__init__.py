"""`helix run`: a client of the public API. It imports no Django, and keeps no data."""
