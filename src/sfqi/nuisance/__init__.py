"""Models of a data set: its rewards, its transitions and its logging policy."""
