"""Promotions: calls that need evidence before they run, and a health check afterwards."""
