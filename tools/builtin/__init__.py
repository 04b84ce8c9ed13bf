"""Helix's own tools."""
