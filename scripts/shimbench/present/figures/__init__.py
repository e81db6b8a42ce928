"""Two shapes, `rows` and `curves`, on the `scales` and in one `style`. `report.draw` frames them.

Filling a shape imports no matplotlib.
"""
