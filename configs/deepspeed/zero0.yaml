# Every worker holds everything. The fastest while the model fits.
zero: 0
