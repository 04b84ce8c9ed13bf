"""What Helix keeps beside the rows: files in the data folder, and the encryption of keys."""
