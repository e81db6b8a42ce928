"""Reads `openssl speed` output as people save and paste it.

- `tables` and `curves` say what `speed` prints.
- `text` turns bytes into clean lines, `lines` and `rows` say what each is, and `parse` groups them
  into runs.
- A run's rates come from its tables (`rates`, `blocks`), its `records` and its `progress` lines.
  `merge` and `names` make those one, and `reading` weighs the other clues.
- `as_run` makes a stored run, whose `sheet` of rates `summary`, `comparison` and `figures` show.
"""
