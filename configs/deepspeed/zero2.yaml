# Workers share out the optimizer's state and the gradients.
zero: 2
