"""Builds OpenSSL from source, stock and patched, and runs its own test suite on both."""
