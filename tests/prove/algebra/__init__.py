"""Exact arithmetic on symbolic words: intervals, and identities between polynomials."""
