"""Training on preference pairs: policies, losses and the loop."""
