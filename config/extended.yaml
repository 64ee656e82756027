# For a cluster: more seeds, and the large corners. README.md has its values.
scale: extended
