"""From the variables of a state to the features that a regression sees."""
