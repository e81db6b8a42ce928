"""Figures: `style` has the colours, `shapes` what a study fills in, `draw` makes the files."""
