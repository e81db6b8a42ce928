"""Reads `openssl speed` output as people save and paste it.

`text` turns bytes into clean lines, `lines` says what each one is, `parse` groups them into runs,
and `stored` makes those a run that `report` and `plot` take.
"""
