"""The default fit: build candidate policies, judge each by its value, and keep the best."""
