"""Keeps the repository's plots/ and the numbers in its docs in step with results/.

`make figures` runs it. docs/maintainers.md describes the blocks.
"""
