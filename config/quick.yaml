# Every figure, on a grid that is too small to support conclusions. README.md has its values.
scale: quick
