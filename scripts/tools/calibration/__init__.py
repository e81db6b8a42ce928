"""The gate's measurement of itself: `make gate-calibration`."""
