"""The simulated problems of the experiments."""
