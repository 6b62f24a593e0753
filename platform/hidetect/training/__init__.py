"""Training data, batch plans, losses and the loop."""
