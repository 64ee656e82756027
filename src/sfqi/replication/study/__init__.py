"""One kind of experiment: a domain × methods × axes × tuning × seeds."""
