"""The repository's own tools, which `make` runs. They are not in the wheel."""
