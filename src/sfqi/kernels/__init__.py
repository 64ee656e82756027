"""Multi-task kernel ridge regression, with a metric and variances that the data set."""
