"""One file for each command, with a one-line `SUMMARY` and `main(argv) -> int`.

`shimbench --help` imports them all, so they import scipy and matplotlib only where they use them.
"""
