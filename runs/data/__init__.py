"""What Helix keeps outside the database.

- `storage` knows the data folder: file contents, plug-ins, scratch folders and live output.
- `vault` encrypts the secrets that the database holds.
"""
