"""Runs the compiled source on symbolic data."""
