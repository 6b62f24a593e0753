# Workers share out the optimizer's state.
zero: 1
