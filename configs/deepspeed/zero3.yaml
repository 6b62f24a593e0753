# Workers share out the parameters too. For encoders that do not fit on one GPU.
zero: 3
