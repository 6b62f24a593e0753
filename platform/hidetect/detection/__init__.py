"""The cascade, its calibration and the saved detector."""
